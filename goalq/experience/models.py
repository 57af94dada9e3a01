"""What a tenant's goals have taught the planner."""

import hashlib
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment

Kind = Literal["plan", "lesson"]

GOAL_CHARACTERS = 500
TEXT_CHARACTERS = 2000


class Experience(DataModel):
    """A lesson, or a plan that worked, kept for the planner of similar goals."""

    id: str
    kind: Kind
    goal: str
    """What it is about, which new goals are compared with."""
    text: str
    """A plan that worked, as JSON, or what went wrong and what was done about it."""
    tools: list[str] = Field(default_factory=list)
    """The tools that a plan calls. A goal that may not use them all is not shown it."""
    goal_id: str | None = None
    """None for a lesson that a person wrote."""
    created_at: Moment


def experience(kind: Kind, goal: str, text: str, goal_id: str | None = None, **more: Any) -> Experience:
    """Build an entry whose id follows from its goal's text.

    A repeated goal thus replaces its earlier entries, and a daily one cannot crowd out the rest.
    """
    identity = repr((kind, goal, text if goal_id is None else None))
    name = hashlib.sha256(identity.encode()).hexdigest()[:12]
    return Experience(
        id=name, kind=kind, goal=goal, text=text, goal_id=goal_id, created_at=datetime.now(UTC), **more
    )
