"""Routes for a tenant's templates."""

from fastapi import Response

from goalq.template import Template
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import ClientDep
from goalq_api.http.models import NewTemplate, Templates
from goalq_api.http.openapi import takes
from goalq_api.http.routes import tenant_router

router = tenant_router("templates")


@router.get("/templates", response_model=Templates)
def list_templates(client: ClientDep) -> Response:
    """List the templates."""
    return reply(Templates(templates=client.list_templates()))


@router.put("/templates/{name}", response_model=Template, **takes(NewTemplate))
def save_template(client: ClientDep, name: str, data: Data) -> Response:
    """Create or replace a template, from a `plan` or the `goal_id` of a completed goal."""
    return reply(client.save_template(name, **dict(data.read_as(NewTemplate))))


@router.get("/templates/{name}", response_model=Template)
def get_template(client: ClientDep, name: str) -> Response:
    """Read a template."""
    return reply(client.get_template(name))


@router.delete("/templates/{name}", status_code=204)
def remove_template(client: ClientDep, name: str) -> None:
    """Delete a saved template."""
    client.remove_template(name)
