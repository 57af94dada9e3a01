"""Goals that are submitted at a time, or on a cron line."""

from functools import partial
from typing import Any
from urllib.parse import quote

from fastapi import Response

from goalq.client import Client
from goalq.schedule import Schedule, ScheduleSpec, Timing
from goalq.schedule.parse import parse_schedule
from goalq.store import schedules
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import ClientDep, Service, ServiceDep
from goalq_api.http.models import NewSchedule, Schedules
from goalq_api.http.openapi import takes
from goalq_api.http.routes import tenant_router
from goalq_api.http.submit_policy import permitted_spec

router = tenant_router("schedules")


@router.post("/schedules", status_code=201, response_model=Schedule, **takes(NewSchedule))
def put_schedule(service: ServiceDep, client: ClientDep, data: Data) -> Response:
    """Create or replace a schedule. The body has a schedule's fields beside a goal's."""
    spec = data.parsed(NewSchedule, partial(_parse, service, client))
    schedule = schedules.put(client.store, client.tenant, spec, service.options.max_open_goals)
    return reply(schedule, 201, {"Location": f"/v1/schedules/{quote(schedule.id, safe='')}"})


def _parse(service: Service, client: Client, fields: dict[str, Any]) -> ScheduleSpec:
    timing = {name: fields.pop(name) for name in Timing.model_fields if name in fields}
    goal = permitted_spec(service, fields)
    client.with_plan(goal)  # Refuses a template's bad params now, and not when it fires.
    return parse_schedule(timing, goal)


@router.get("/schedules", response_model=Schedules)
def list_schedules(client: ClientDep) -> Response:
    """List the tenant's schedules."""
    return reply(Schedules(schedules=client.list_schedules()))


@router.get("/schedules/{id}", response_model=Schedule)
def get_schedule(client: ClientDep, id: str) -> Response:
    """Read a schedule."""
    return reply(client.get_schedule(id))


@router.delete("/schedules/{id}", status_code=204)
def remove_schedule(client: ClientDep, id: str) -> None:
    """Delete a schedule. Goals that it has submitted continue."""
    client.remove_schedule(id)
