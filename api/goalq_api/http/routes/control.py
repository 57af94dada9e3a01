"""Routes that control a goal. Each replies with the updated goal."""

from typing import Annotated

from fastapi import Query, Response

from goalq.client import Client, Handle
from goalq.client.handle import NO_RESULT
from goalq.errors import Conflict
from goalq.goal import Goal
from goalq.plan import Patch
from goalq.plan.parse import parse_patch
from goalq.store import queries
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import ClientDep
from goalq_api.http.models import Answer, Approval, Cancellation, Decision, Rejection, Retry
from goalq_api.http.openapi import takes
from goalq_api.http.routes import tenant_router
from goalq_api.plan_edit import edit_plan

router = tenant_router("control")


@router.post("/goals/{id}/cancel", response_model=Goal, **takes(Cancellation, required=False))
def cancel_goal(client: ClientDep, id: str, data: Data) -> Response:
    """Cancel a goal. Nothing new starts, and running steps stop at their next call."""
    _tenants_goal(client, id).cancel(data.read_as(Cancellation).reason)
    return reply(client.get(id))


@router.post("/goals/{id}/retry", response_model=Goal, **takes(Retry, required=False))
def retry_goal(client: ClientDep, id: str, data: Data) -> Response:
    """Continue from the failure, or redo `step` and its descendants. New budgets replace the goal's."""
    _tenants_goal(client, id).retry(**data.read_as(Retry).model_dump(exclude_unset=True))
    return reply(client.get(id))


@router.post("/goals/{id}/waiting/{entry}/approve", response_model=Goal, **takes(Approval, required=False))
def approve(client: ClientDep, id: str, entry: str, data: Data) -> Response:
    """Approve a call or plan. `args` edits the call; `result` records an unknown outcome."""
    handle, approval = _waiting(client, id, entry), data.read_as(Approval)
    # A call can have returned null, so here null does not mean unset.
    result = approval.result if "result" in data else NO_RESULT
    handle.approve(entry, args=approval.args, result=result, by=_who(client, approval))
    return reply(handle.get())


@router.post("/goals/{id}/waiting/{entry}/reject", response_model=Goal, **takes(Rejection, required=False))
def reject(client: ClientDep, id: str, entry: str, data: Data) -> Response:
    """Reject a call or plan. A task step is told the `reason` and continues; a tool step fails."""
    handle, rejection = _waiting(client, id, entry), data.read_as(Rejection)
    handle.reject(entry, rejection.reason, by=_who(client, rejection))
    return reply(handle.get())


@router.post("/goals/{id}/waiting/{entry}/answer", response_model=Goal, **takes(Answer))
def answer(client: ClientDep, id: str, entry: str, data: Data) -> Response:
    """Answer a question with `text`."""
    handle, given = _waiting(client, id, entry), data.read_as(Answer)
    handle.answer(entry, given.text, by=_who(client, given))
    return reply(handle.get())


@router.patch("/goals/{id}/plan", response_model=Goal, **takes(Patch))
def patch_plan(
    client: ClientDep, id: str, data: Data, version: Annotated[int | None, Query(ge=0)] = None
) -> Response:
    """Apply a patch to the plan. With `version`, a different `plan_version` gives 409."""
    handle = _tenants_goal(client, id)
    edit_plan(client, id, data.parsed(Patch, parse_patch), version)
    return reply(handle.get())


def _tenants_goal(client: Client, id: str) -> Handle:
    queries.record(client.store, id, client.tenant)
    return client.handle(id)


def _waiting(client: Client, id: str, entry: str) -> Handle:
    """Return the goal's handle, if `entry` is in its `waiting`.

    A handle also accepts a step's id, but then a repeated request would decide the step's next call.
    """
    handle = _tenants_goal(client, id)
    if all(wait.id != entry for wait in queries.waits(client.store, id)):
        raise Conflict(
            f"The goal's `waiting` has no entry with the id {entry[:80]!r}. It may be decided already."
        )
    return handle


def _who(client: Client, decision: Decision) -> str:
    return f"{decision.by} ({client.tenant})" if decision.by else client.tenant
