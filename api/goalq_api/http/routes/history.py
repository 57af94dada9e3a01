"""A goal's prompts, effects and export, and erasure."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel

from goalq.errors import InvalidInput
from goalq.goal import SideEffect
from goalq.goal.erasure import Erased, Erasure
from goalq.model.prompt import Prompt
from goalq.serialization.json_codec import dumps
from goalq_api.http.bodies import PRIVATE, reply
from goalq_api.http.dependencies import ClientDep, who
from goalq_api.http.routes import tenant_router
from goalq_api.http.routes.goals import get_step, metadata_filter

router = tenant_router("history")

By = Annotated[
    str | None, Query(max_length=200, description="Who asked. It is logged beside the key's name.")
]
DryRun = Annotated[bool, Query(description="Only report what would be erased.")]


class Prompts(BaseModel):
    """Requests to models, oldest first."""

    prompts: list[Prompt]


class Effects(BaseModel):
    """A goal's writes and rejected calls, oldest first."""

    effects: list[SideEffect]


class Erasures(BaseModel):
    """A tenant's erasures, newest first."""

    erasures: list[Erasure]


@router.get("/goals/{id}/steps/{step:text}/prompts", response_model=Prompts)
def list_prompts(
    client: ClientDep,
    request: Request,
    id: str,
    step: str,
    entry: Annotated[
        int | None, Query(description="Only the prompt of this entry of the transcript.")
    ] = None,
) -> Response:
    """List the requests that a step sent to a model."""
    if request.scope.get("raw_path", b"").lower().endswith(b"%2fprompts"):
        return get_step(client, id, f"{step}/prompts")
    sent = client.handle(id).prompts(step)
    return reply(Prompts(prompts=[prompt for prompt in sent if entry in (None, prompt.entry)]))


@router.get("/goals/{id}/prompts", response_model=Prompts)
def list_goal_prompts(client: ClientDep, id: str) -> Response:
    """List the requests that belong to no step: for the plan, replans and the answer."""
    return reply(Prompts(prompts=client.handle(id).prompts()))


@router.get("/goals/{id}/effects", response_model=Effects)
def list_effects(client: ClientDep, id: str) -> Response:
    """List a goal's writes in order, each with its outcome and whether it is undone."""
    return reply(Effects(effects=client.handle(id).effects()))


@router.get("/goals/{id}/export", response_model=dict[str, Any])
def export_goal(client: ClientDep, id: str) -> Response:
    """Read all of a goal as one versioned document, which `goalq replay` takes."""
    return Response(dumps(client.handle(id).export()), media_type="application/json", headers=PRIVATE)


@router.delete("/goals/{id}", response_model=Erased)
def delete_goal(
    client: ClientDep,
    request: Request,
    id: str,
    conversation: Annotated[bool, Query(description="Erase every goal of its conversation.")] = False,
    dry_run: DryRun = False,
    by: By = None,
) -> Response:
    """Erase a goal from Redis and the archive. If it has not ended, it is cancelled first."""
    if _strict_filter(request, "conversation", "dry_run", "by"):
        raise InvalidInput("Erase by an id or by metadata, not both.")
    return reply(client.delete(id, conversation=conversation, dry_run=dry_run, by=who(client, by)))


@router.delete("/goals", response_model=Erased)
def delete_goals(
    client: ClientDep,
    request: Request,
    ended_before: Annotated[str | None, Query(description="An ISO 8601 time; UTC if it has no zone.")] = None,
    dry_run: DryRun = False,
    by: By = None,
) -> Response:
    """Erase every goal that matches `metadata.KEY=VALUE` and `ended_before`. At least one is needed."""
    metadata = _strict_filter(request, "ended_before", "dry_run", "by")
    return reply(
        client.delete(metadata=metadata, ended_before=ended_before, dry_run=dry_run, by=who(client, by))
    )


@router.get("/erasures", response_model=Erasures)
def list_erasures(client: ClientDep, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> Response:
    """List who erased goals, and when, newest first."""
    return reply(Erasures(erasures=client.list_erasures(limit)))


def _strict_filter(request: Request, *parameters: str) -> dict[str, str]:
    """To ignore a misspelt or repeated parameter would erase what the caller meant to keep."""
    for name in request.query_params:
        if len(request.query_params.getlist(name)) > 1:
            raise InvalidInput(f"The parameter {name[:80]!r} is given more than once.")
    return metadata_filter(request, parameters)
