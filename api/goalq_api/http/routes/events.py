"""Following a goal, by a long poll or a stream of events. Neither holds a thread or a connection to Redis."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from goalq.client import Client
from goalq.errors import GoalqError
from goalq.goal import Event, Goal
from goalq.serialization.json_codec import dumps
from goalq.serialization.model_dump import json_form
from goalq.store.goals import events, queries
from goalq_api.http.bodies import PRIVATE, reply
from goalq_api.http.dependencies import ClientDep, Service, ServiceDep
from goalq_api.http.request_schemas import reference
from goalq_api.http.routes import tenant_router
from goalq_api.http.subscriptions import ChangeWaiter

log = logging.getLogger(__name__)
router = tenant_router("goals")

LONGEST_WAIT_SECONDS = 600
EVENT_ID = r"^([0-9]{1,18}-[0-9]{1,18})?$"
MEDIA_TYPE = "text/event-stream"
# JSON allows these raw, but many clients would end a line at them.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")
_FRAME = {
    "type": "object",
    "properties": {
        "id": {"type": "string"},
        "event": {"type": "string"},
        "data": {"type": "string", "contentMediaType": "application/json", "contentSchema": reference(Event)},
    },
}


@router.get("/goals/{id}", response_model=Goal)
async def get_goal(
    service: ServiceDep,
    client: ClientDep,
    request: Request,
    id: str,
    wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
) -> Response:
    """Read a goal. With `wait`, reply when it ends or waits, or after that many seconds (600 at most)."""
    if wait:
        with service.streams.one(client.tenant):
            arrival = asyncio.create_task(_ended_or_waiting(service, client, id))
            waits = [arrival, asyncio.create_task(_disconnected(request))]
            await asyncio.wait(
                waits, timeout=min(wait, LONGEST_WAIT_SECONDS), return_when=asyncio.FIRST_COMPLETED
            )
            for task in waits:
                task.cancel()
            if arrival.done():
                arrival.result()
    return await to_thread.run_sync(lambda: reply(client.get(id)))


async def _ended_or_waiting(service: Service, client: Client, id: str) -> None:
    while not service.changes.closing:
        waiter = service.changes.waiter(id)
        state = await waiter.read(partial(queries.record, client.store, id, client.tenant))
        if state.ended or state.status == "waiting":
            return
        await waiter.wait(service.options.keepalive_seconds)


async def _disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _count_stream(service: ServiceDep, client: ClientDep) -> AsyncIterator[None]:
    with service.streams.one(client.tenant):
        yield


@router.get(
    "/goals/{id}/events",
    dependencies=[Depends(_count_stream)],
    response_class=StreamingResponse,
    responses={
        200: {"description": "Events, until the goal ends.", "content": {MEDIA_TYPE: {"itemSchema": _FRAME}}},
        204: {"description": "The goal has ended, and no event is left. Do not connect again."},
    },
)
async def stream_events(
    service: ServiceDep,
    client: ClientDep,
    id: str,
    last_event_id: Annotated[str, Header(alias="Last-Event-ID", pattern=EVENT_ID)] = "",
    after: Annotated[str, Query(pattern=EVENT_ID)] = "",
) -> Response:
    """Stream the goal's events, from the first or from after `Last-Event-ID` (or `after`)."""
    waiter = service.changes.waiter(id)
    first = await waiter.read(partial(events.page, client.store, id, client.tenant, last_event_id or after))
    if first.final and not first.events:
        return Response(status_code=204, headers=PRIVATE)
    frames = _frames(service, client, id, waiter, (first, _as_frames(first)))
    # nginx would otherwise hold events back until its buffer is full.
    return StreamingResponse(frames, headers=PRIVATE | {"X-Accel-Buffering": "no"}, media_type=MEDIA_TYPE)


async def _frames(
    service: Service, client: Client, id: str, waiter: ChangeWaiter, first: tuple[events.EventPage, bytes]
) -> AsyncIterator[bytes]:
    batch, text = first
    while True:
        if text:
            yield text
        if batch.final or service.changes.closing:
            return
        if len(batch.events) < events.BATCH and not await waiter.wait(service.options.keepalive_seconds):
            yield b": still here\n\n"
        waiter = service.changes.waiter(id)
        try:
            read = partial(_next, client, id, batch.last)
            batch, text = await waiter.read_shared((client.tenant, batch.last), read)
        except GoalqError as error:
            # The caller connects again, and then gets this as a status.
            log.debug("The stream of goal %s ends early: %s", id, error)
            return


def _next(client: Client, id: str, after: str) -> tuple[events.EventPage, bytes]:
    batch = events.page(client.store, id, client.tenant, after)
    return batch, _as_frames(batch)


def _as_frames(batch: events.EventPage) -> bytes:
    text = "".join(
        f"id: {event.id}\nevent: {event.type}\ndata: {dumps(json_form(event))}\n\n" for event in batch.events
    )
    return _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()
