"""What a tenant's goals have taught the planner."""

import hashlib
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment

Kind = Literal["plan", "lesson"]

GOAL_CHARACTERS = 500
TEXT_CHARACTERS = 2000


class Experience(DataModel):
    """A lesson, kept for the planner of similar goals."""

    id: str
    kind: Kind
    """A `plan` was stored by an earlier version. It can be read and deleted, and no planner is shown it."""
    goal: str
    """What it is about, which new goals are compared with."""
    text: str
    """What went wrong and what was done about it, or a plan as JSON."""
    tools: list[str] = Field(default_factory=list)
    """The tools that a plan calls."""
    goal_id: str | None = None
    """None for a lesson that a person wrote."""
    created_at: Moment


def experience(goal: str, text: str, goal_id: str | None = None) -> Experience:
    """Build a lesson whose id follows from its goal's text.

    A repeated goal thus replaces its earlier lesson, and a daily one cannot crowd out the rest.
    """
    identity = repr(("lesson", goal, text if goal_id is None else None))
    name = hashlib.sha256(identity.encode()).hexdigest()[:12]
    return Experience(
        id=name, kind="lesson", goal=goal, text=text, goal_id=goal_id, created_at=datetime.now(UTC)
    )
