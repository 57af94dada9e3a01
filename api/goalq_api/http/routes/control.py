"""Routes that control a goal. Each replies with the updated goal."""

from typing import Annotated

from fastapi import Query, Response

from goalq.client import Client, Handle
from goalq.client.handle import NO_RESULT
from goalq.errors import Conflict
from goalq.goal import Goal, RetryPreview
from goalq.plan import Patch
from goalq.plan.parse import parse_patch
from goalq.store.goals import queries
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import Caller, ClientDep, Service, ServiceDep, who
from goalq_api.http.models import Answer, Approval, Cancellation, Rejection, Resumption, Retry
from goalq_api.http.openapi import takes
from goalq_api.http.problems import HttpProblem
from goalq_api.http.routes import tenant_router
from goalq_api.plan_edit import edit_plan

router = tenant_router("control")

Version = Annotated[
    int | None,
    Query(ge=0, description="The `plan_version` that you saw. If it has changed, the reply is 409."),
]


@router.post("/goals/{id}/cancel", response_model=Goal, **takes(Cancellation, required=False))
def cancel_goal(client: ClientDep, id: str, data: Data) -> Response:
    """Cancel a goal. Nothing new starts, and running steps stop at their next call."""
    handle, cancellation = _tenants_goal(client, id), data.read_as(Cancellation)
    handle.cancel(cancellation.reason, by=who(client, cancellation.by))
    return reply(handle.get())


@router.post("/goals/{id}/undo", response_model=Goal, **takes(Resumption, required=False))
def undo_goal(client: ClientDep, id: str, data: Data) -> Response:
    """Start to undo the writes of a goal that has ended, newest first."""
    handle, undo = _tenants_goal(client, id), data.read_as(Resumption)
    handle.undo(by=who(client, undo.by), secrets=undo.secrets)
    return reply(handle.get())


@router.get("/goals/{id}/retry", response_model=RetryPreview)
def preview_retry(client: ClientDep, id: str, step: str | None = None) -> Response:
    """List the steps that a retry, or a redo of `step`, would run again, and their unsafe calls so far."""
    return reply(client.handle(id).preview_retry(step))


@router.post("/goals/{id}/retry", response_model=Goal, **takes(Retry, required=False))
def retry_goal(client: ClientDep, id: str, data: Data, version: Version = None) -> Response:
    """Continue from the failure, or redo `step` and its descendants. New budgets replace the goal's."""
    handle, retry = _tenants_goal(client, id), data.read_as(Retry)
    fields = retry.model_dump(exclude_unset=True, exclude={"by"})
    handle.retry(**fields, by=who(client, retry.by), version=version)
    return reply(handle.get())


@router.post("/goals/{id}/waiting/{entry}/approve", response_model=Goal, **takes(Approval, required=False))
def approve(
    service: ServiceDep, client: ClientDep, id: str, entry: str, data: Data, version: Version = None
) -> Response:
    """Approve a call or plan. `args` edits the call; `result` records an unknown outcome."""
    handle, approval = _waiting(service, client, id, entry), data.read_as(Approval)
    # A call can have returned null, so here null does not mean unset.
    result = approval.result if "result" in data else NO_RESULT
    handle.approve(entry, args=approval.args, result=result, by=who(client, approval.by), version=version)
    return reply(handle.get())


@router.post("/goals/{id}/waiting/{entry}/reject", response_model=Goal, **takes(Rejection, required=False))
def reject(
    service: ServiceDep, client: ClientDep, id: str, entry: str, data: Data, version: Version = None
) -> Response:
    """Reject a call or plan. A task step is told the `reason` and continues; a tool step fails."""
    handle, rejection = _waiting(service, client, id, entry), data.read_as(Rejection)
    handle.reject(entry, rejection.reason, by=who(client, rejection.by), version=version)
    return reply(handle.get())


@router.post("/goals/{id}/waiting/{entry}/answer", response_model=Goal, **takes(Answer))
def answer(
    service: ServiceDep, client: ClientDep, id: str, entry: str, data: Data, version: Version = None
) -> Response:
    """Answer a question with `text`."""
    handle, given = _waiting(service, client, id, entry), data.read_as(Answer)
    handle.answer(entry, given.text, by=who(client, given.by), version=version)
    return reply(handle.get())


@router.patch("/goals/{id}/plan", response_model=Goal, **takes(Patch))
def patch_plan(
    client: ClientDep,
    id: str,
    data: Data,
    version: Version = None,
    by: Annotated[str | None, Query(max_length=200, description="Who made the edit.")] = None,
) -> Response:
    """Apply a patch to the plan."""
    handle = _tenants_goal(client, id)
    edit_plan(client, id, data.parsed(Patch, parse_patch), version, who(client, by))
    return reply(handle.get())


def _tenants_goal(client: Client, id: str) -> Handle:
    queries.record(client.store, id, client.tenant)
    return client.handle(id)


def _waiting(service: Service, client: Caller, id: str, entry: str) -> Handle:
    """Return the goal's handle, if `entry` is in its `waiting` and the key has its role.

    A handle also accepts a step's id, but then a repeated request would decide the step's next call.
    """
    handle = _tenants_goal(client, id)
    pending = next((each for each in queries.pending_decisions(client.store, id) if each.id == entry), None)
    if pending is None:
        raise Conflict(
            f"The goal's `waiting` has no entry with the id {entry[:80]!r}. "
            "It may be decided already, or be about a plan that has been edited since."
        )
    if service.keys and pending.role and pending.role not in client.key.roles:
        detail = f"This needs the role {pending.role!r}, which the key {client.key.name!r} does not have."
        raise HttpProblem(403, "forbidden", detail)
    return handle
