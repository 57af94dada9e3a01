"""The client for asyncio. Short commands run on a thread; waiting holds none."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from functools import wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from redis.exceptions import RedisError

from goalq.batch import Batch, RowResult
from goalq.batch.rows import Rows
from goalq.client.batches import POLL_SECONDS, BatchHandle
from goalq.client.client import Client
from goalq.client.deadline import Deadline
from goalq.client.handle import Handle
from goalq.connection import connect_async
from goalq.goal import Event, Goal
from goalq.goal.fields import GoalFields
from goalq.goal.spec import DEFAULT_TENANT
from goalq.redis_keys import key
from goalq.settings import Settings
from goalq.store.goals import events

P = ParamSpec("P")
R = TypeVar("R")


def _mirror(
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def mirrored(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self.sync, *args, **kwargs)

    return mirrored


class AsyncClient:
    """`Client` for asyncio, with the same methods as coroutines."""

    def __init__(
        self, url: str | None = None, *, tenant: str = DEFAULT_TENANT, settings: Settings | None = None
    ) -> None:
        self.sync = Client(url, tenant=tenant, settings=settings)

    get = _mirror(Client.get)
    list = _mirror(Client.list)
    usage = _mirror(Client.usage)
    overview = _mirror(Client.overview)
    schedule = _mirror(Client.schedule)
    get_schedule = _mirror(Client.get_schedule)
    list_schedules = _mirror(Client.list_schedules)
    remove_schedule = _mirror(Client.remove_schedule)
    signal = _mirror(Client.signal)
    withdraw_signal = _mirror(Client.withdraw_signal)
    review = _mirror(Client.review)
    save_template = _mirror(Client.save_template)
    suggest_templates = _mirror(Client.suggest_templates)
    get_template = _mirror(Client.get_template)
    list_templates = _mirror(Client.list_templates)
    remove_template = _mirror(Client.remove_template)
    list_experience = _mirror(Client.list_experience)
    add_lesson = _mirror(Client.add_lesson)
    remove_experience = _mirror(Client.remove_experience)
    clear_experience = _mirror(Client.clear_experience)
    delete = _mirror(Client.delete)
    list_erasures = _mirror(Client.list_erasures)
    list_batches = _mirror(Client.list_batches)
    close = _mirror(Client.close)

    async def submit(
        self, goal: str | None = None, *, idempotency_key: str | None = None, **fields: Unpack[GoalFields]
    ) -> "AsyncHandle":
        """Enqueue a goal, with the fields of `GoalSpec`. Once this returns, the goal is stored."""
        handle = await asyncio.to_thread(self.sync.submit, goal, idempotency_key=idempotency_key, **fields)
        return self.handle(handle.id)

    def handle(self, id: str) -> "AsyncHandle":
        """Return a handle for a goal, without reading it."""
        return AsyncHandle(self.sync, id)

    async def submit_batch(self, rows: Rows, goal: str | None = None, **fields: Any) -> "AsyncBatchHandle":
        """Submit a goal for each row, as `Client.submit_batch` does."""
        return AsyncBatchHandle(await asyncio.to_thread(self.sync.submit_batch, rows, goal, **fields))

    def batch(self, id: str) -> "AsyncBatchHandle":
        """Return the handle of a batch, without reading it."""
        return AsyncBatchHandle(self.sync.batch(id))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncHandle:
    """`Handle` for asyncio, with the same methods as coroutines."""

    def __init__(self, client: Client, id: str) -> None:
        self.id = id
        self.sync = client.handle(id)
        self._store, self._tenant = client.store, client.tenant

    get = _mirror(Handle.get)
    step = _mirror(Handle.step)
    transcript = _mirror(Handle.transcript)
    prompts = _mirror(Handle.prompts)
    export = _mirror(Handle.export)
    effects = _mirror(Handle.effects)
    artifact = _mirror(Handle.artifact)
    conversation = _mirror(Handle.conversation)
    send = _mirror(Handle.send)
    cancel = _mirror(Handle.cancel)
    undo = _mirror(Handle.undo)
    preview_retry = _mirror(Handle.preview_retry)
    retry = _mirror(Handle.retry)
    approve = _mirror(Handle.approve)
    reject = _mirror(Handle.reject)
    answer = _mirror(Handle.answer)

    async def wait(self, timeout: float | None = None) -> Goal:
        """Return the goal once it has ended or waits for a person. Raises TimeoutError."""
        deadline = Deadline(self.id, timeout)
        async with connect_async(self._store.url) as redis:
            while isinstance(found := await asyncio.to_thread(self.sync.settled, deadline), str):
                async for _ in self._deltas(redis, found, deadline):
                    pass
        return found

    async def events(self, after: str | None = None, timeout: float | None = None) -> AsyncIterator[Event]:
        """Yield every event, or those after the one named, until the goal ends. Raises TimeoutError."""
        deadline = Deadline(self.id, timeout)

        def next_batch() -> events.EventPage:
            return events.page(deadline.store(self._store), self.id, self._tenant, after)

        async with connect_async(self._store.url) as redis:
            while True:
                batch = await asyncio.to_thread(next_batch)
                for event in batch.events:
                    yield event
                if batch.final:
                    return
                after = batch.last
                async for delta in self._deltas(redis, after, deadline):
                    after = delta.id
                    yield delta

    async def _deltas(self, redis: Any, after: str, deadline: Deadline) -> AsyncIterator[Event]:
        """Yield the answer's streamed text, until there is another kind of event or a long silence."""
        # The read that follows waits out an outage, or reports it.
        with suppress(RedisError):
            while deltas := events.only_deltas(
                self.id,
                await redis.xread(
                    {key("events", self.id): after}, events.DELTAS, events.block_ms(deadline.left())
                ),
            ):
                for delta in deltas:
                    yield delta
                after = deltas[-1].id


class AsyncBatchHandle:
    """`BatchHandle` for asyncio."""

    def __init__(self, handle: BatchHandle) -> None:
        self.id, self.existed, self.sync = handle.id, handle.existed, handle

    get = _mirror(BatchHandle.get)
    save_results = _mirror(BatchHandle.save_results)
    preview_retry = _mirror(BatchHandle.preview_retry)
    retry = _mirror(BatchHandle.retry)
    cancel = _mirror(BatchHandle.cancel)

    async def wait(self, timeout: float | None = None) -> Batch:
        """Return the batch once no row can go on by itself. Raises TimeoutError."""
        deadline = Deadline(self.id, timeout, "Batch")
        while (batch := await asyncio.to_thread(self.sync.poll, deadline)).status == "running":
            await asyncio.sleep(min(POLL_SECONDS, deadline.left()))
        return batch

    async def results(self, *, status: str | None = None, after: int = 0) -> AsyncIterator[RowResult]:
        """Yield the rows in the input's order: all, or those with a `status`, from the row after `after`."""
        rows = await asyncio.to_thread(self.sync.results, status=status, after=after)
        while page := await asyncio.to_thread(list, islice(rows, 100)):
            for row in page:
                yield row
