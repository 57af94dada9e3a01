"""Routes for a tenant's templates."""

from typing import Annotated

from fastapi import Query, Response

from goalq.template import Template
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import ClientDep
from goalq_api.http.models import NewTemplate, Suggestions, Templates
from goalq_api.http.openapi import takes
from goalq_api.http.problems import HttpProblem
from goalq_api.http.routes import tenant_router

router = tenant_router("templates")


@router.get("/templates", response_model=Templates)
def list_templates(client: ClientDep) -> Response:
    """List the templates."""
    return reply(Templates(templates=client.list_templates()))


@router.get("/template-suggestions", response_model=Suggestions)
def suggest_templates(client: ClientDep, limit: Annotated[int, Query(ge=1, le=1000)] = 500) -> Response:
    """Suggest templates from the newest `limit` goals."""
    return reply(Suggestions(suggestions=client.suggest_templates(limit)))


@router.put("/templates/{name}", response_model=Template, **takes(NewTemplate))
def save_template(client: ClientDep, name: str, data: Data) -> Response:
    """Create or replace a template, from a `plan` or the `goal_id` of a completed goal."""
    new = data.read_as(NewTemplate)
    # A wording decides what other callers' goals do.
    if isinstance(new.plan, dict) and new.plan.get("matches") and "decide" not in client.key.can:
        message = f"The key {client.key.name!r} has no right to decide, which a template's `matches` need."
        raise HttpProblem(403, "forbidden", message)
    return reply(client.save_template(name, **dict(new)))


@router.get("/templates/{name}", response_model=Template)
def get_template(client: ClientDep, name: str) -> Response:
    """Read a template."""
    return reply(client.get_template(name))


@router.delete("/templates/{name}", status_code=204)
def remove_template(client: ClientDep, name: str) -> None:
    """Delete a saved template."""
    client.remove_template(name)
