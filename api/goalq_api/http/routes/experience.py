"""Routes for a tenant's experience."""

from fastapi import Response

from goalq.experience import Experience
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import ClientDep
from goalq_api.http.models import Cleared, Experiences, NewLesson
from goalq_api.http.openapi import takes
from goalq_api.http.routes import tenant_router

router = tenant_router("experience")


@router.get("/experience", response_model=Experiences)
def list_experience(client: ClientDep, about: str = "") -> Response:
    """List the tenant's experience: newest first, or closest to `about` first."""
    return reply(Experiences(experience=client.list_experience(about or None)))


@router.post("/experience", status_code=201, response_model=Experience, **takes(NewLesson))
def add_lesson(client: ClientDep, data: Data) -> Response:
    """Add a lesson, with its `text`."""
    lesson = data.read_as(NewLesson)
    return reply(client.add_lesson(lesson.text, lesson.about), 201)


@router.delete("/experience", response_model=Cleared)
def clear_experience(client: ClientDep) -> Response:
    """Delete all of the tenant's experience."""
    return reply(Cleared(removed=client.clear_experience()))


@router.delete("/experience/{id}", status_code=204)
def remove_experience(client: ClientDep, id: str) -> None:
    """Delete one entry."""
    client.remove_experience(id)
