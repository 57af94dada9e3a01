"""The bodies that only HTTP has."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from goalq.experience import TEXT_CHARACTERS, Experience
from goalq.goal import StepReport
from goalq.goal.spec import Budgets, GoalSpec
from goalq.schedule import Schedule, Timing
from goalq.store.notifications import Notice
from goalq.template import Template
from goalq.transcript import Entry


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Attributed(Request):
    """A request that is recorded with who made it."""

    by: str | None = Field(None, min_length=1, max_length=200)
    """Who decided. It is recorded beside the name of the key."""


class NewSignal(Request):
    """A signal's body."""

    payload: Any = None
    """The result of each step that waits for the signal: any JSON value of up to 1 MB."""


class Approval(Attributed):
    args: dict[str, Any] | None = None
    """The arguments to run the call with, in place of its own."""
    result: Any = None
    """For an unknown outcome: what the call returned. It is then not run again."""


class Rejection(Attributed):
    reason: str | None = None


class Answer(Attributed):
    text: str


class Cancellation(Attributed):
    reason: str | None = Field(None, max_length=2000)


class Retry(Attributed, Budgets):
    """Each budget that is given replaces the goal's own."""

    step: str | None = None
    """A step to redo, with all that follows it."""


class NewSchedule(Timing, GoalSpec):
    """When to fire, beside the fields of the goal to submit."""


class NewTemplate(Request):
    """It has one of `plan` and `goal_id`."""

    plan: dict[str, Any] | list[Any] | None = None
    """A plan that may declare `params`."""
    goal_id: str | None = None
    """A completed goal whose plan is to be saved."""
    params: dict[str, Any] | None = None
    """With `goal_id`: the values in that goal which become parameters, by their names."""
    description: str | None = None


class Lesson(Request):
    text: str = Field(min_length=1, max_length=TEXT_CHARACTERS)
    about: str | None = None
    """The kind of goal that it is for. By default, goals that resemble the text."""


class StepDetail(StepReport):
    transcript: list[Entry]


class SubmittedFields(BaseModel):
    fields: dict[str, Any]


class Notices(BaseModel):
    notices: list[Notice]


class Schedules(BaseModel):
    schedules: list[Schedule]


class Templates(BaseModel):
    templates: list[Template]


class Experiences(BaseModel):
    experience: list[Experience]


class Cleared(BaseModel):
    removed: int


class Info(BaseModel):
    version: str
    tenant: str
    flower_url: str | None


class Health(BaseModel):
    status: str = "ok"
