"""A tenant's templates and experience."""

from fastapi import Response

from goalq.experience import Experience
from goalq.template import Template
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import ClientDep
from goalq_api.http.models import Cleared, Experiences, Lesson, NewTemplate, Templates
from goalq_api.http.openapi import takes
from goalq_api.http.routes import tenant_router

router = tenant_router("memory")


@router.get("/templates", response_model=Templates)
def list_templates(client: ClientDep) -> Response:
    return reply(Templates(templates=client.list_templates()))


@router.put("/templates/{name}", response_model=Template, **takes(NewTemplate))
def save_template(client: ClientDep, name: str, data: Data) -> Response:
    """Save a plan with parameters, in place of any of that name."""
    return reply(client.save_template(name, **dict(data.read_as(NewTemplate))))


@router.get("/templates/{name}", response_model=Template)
def get_template(client: ClientDep, name: str) -> Response:
    return reply(client.get_template(name))


@router.delete("/templates/{name}", status_code=204)
def remove_template(client: ClientDep, name: str) -> None:
    client.remove_template(name)


@router.get("/experience", response_model=Experiences)
def list_experience(client: ClientDep, about: str = "") -> Response:
    """What the tenant's goals have taught the planner: newest first, or closest to `about` first."""
    return reply(Experiences(experience=client.list_experience(about or None)))


@router.post("/experience", status_code=201, response_model=Experience, **takes(Lesson))
def add_lesson(client: ClientDep, data: Data) -> Response:
    lesson = data.read_as(Lesson)
    return reply(client.add_lesson(lesson.text, lesson.about), 201)


@router.delete("/experience", response_model=Cleared)
def clear_experience(client: ClientDep) -> Response:
    return reply(Cleared(removed=client.clear_experience()))


@router.delete("/experience/{id}", status_code=204)
def remove_experience(client: ClientDep, id: str) -> None:
    client.remove_experience(id)
