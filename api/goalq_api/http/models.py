"""The bodies that only HTTP has."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from goalq.batch import Batch, BatchLimits, RowResult
from goalq.batch.models import Cap, RepeatedRows
from goalq.experience import TEXT_CHARACTERS, Experience
from goalq.goal import StepReport
from goalq.goal.spec import Budgets, GoalSpec
from goalq.recurring.suggest import Suggestion
from goalq.schedule import Schedule, Timing
from goalq.store.goals.notifications import Notice
from goalq.template import Template
from goalq.transcript import Entry


class Request(BaseModel):
    """The base of request bodies."""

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
    """The approval of a call or a plan."""

    args: dict[str, Any] | None = None
    """The arguments to run the call with, in place of its own."""
    result: Any = None
    """For an unknown outcome: what the call returned. It is then not run again."""


class Rejection(Attributed):
    """The rejection of a call or a plan."""

    reason: str | None = None


class Answer(Attributed):
    """The answer to a question."""

    text: str


class NewMessage(Attributed):
    """A message to send to a goal."""

    text: str = Field(min_length=1)
    untrusted: bool = Field(False, description="Whether an outsider wrote the text.")


class Cancellation(Attributed):
    """A request to cancel a goal."""

    reason: str | None = Field(None, max_length=2000)


class Resumption(Attributed):
    """A request that makes an ended goal go on."""

    secrets: dict[str, str] | None = None
    """Its secrets, which went when it ended."""


class Retry(Resumption, Budgets):
    """A request to retry a goal. Each budget that is given replaces the goal's own."""

    step: str | None = None
    """A step to redo, with all that follows it."""


class NewSchedule(Timing, GoalSpec):
    """When to fire, beside the fields of the goal to submit."""


class _BatchBudgets(BatchLimits):
    row_max_tokens: int | None = Field(None, ge=0, le=10**12)
    """The `max_tokens` of each row's goal."""
    row_max_cost: float | None = Field(None, ge=0, le=10**9)
    """The `max_cost` of each row's goal."""


class NewBatch(_BatchBudgets, GoalSpec):
    """The rows and their shared limits, beside the fields of each row's goal."""

    name: str | None = None
    """What lists call the batch."""
    rows: list[dict[str, Any]] | None = None
    """An object for each row."""
    csv: str | None = None
    """The text of a CSV or JSON Lines file, in place of `rows`."""
    file: dict[str, str] | None = None
    """The `name` and `base64` of a CSV, xlsx or JSON Lines file, in place of `rows`."""
    repeated_rows: RepeatedRows | None = None
    """What to do with rows that an earlier batch has run. Unset: name them, and submit nothing."""


class BatchRetry(Resumption, _BatchBudgets):
    """Each limit that is given replaces the batch's own."""

    seen: dict[int, int] | None = None
    """The `plan_version` of each of a preview's `repeats`, by row. No other row then repeats a call."""
    remove_caps: list[Cap] = Field(default_factory=list)
    """The batch's caps to take away."""


class Batches(BaseModel):
    """A tenant's batches, newest first."""

    batches: list[Batch]
    next: str | None = None
    """Pass this as `after` for the next page."""


class RowPage(BaseModel):
    """Some of a batch's rows, in the input's order."""

    rows: list[RowResult]
    next: int | None = None
    """Pass this as `after` for the next page."""


class NewTemplate(Request):
    """A template to save. It has one of `plan` and `goal_id`."""

    plan: dict[str, Any] | list[Any] | None = None
    """A plan that may declare `params`."""
    goal_id: str | None = None
    """A completed goal whose plan is to be saved."""
    params: dict[str, Any] | None = None
    """With `goal_id`: the values in that goal which become parameters, by their names."""
    description: str | None = None


class NewLesson(Request):
    """A lesson to add to the tenant's experience."""

    text: str = Field(min_length=1, max_length=TEXT_CHARACTERS)
    about: str | None = None
    """The kind of goal that it is for. By default, goals that resemble the text."""


class StepDetail(StepReport):
    """A step with its transcript."""

    transcript: list[Entry]


class SubmittedFields(BaseModel):
    """The fields that a goal was submitted with."""

    fields: dict[str, Any]


class Notices(BaseModel):
    """A goal's notifications."""

    notices: list[Notice]


class Schedules(BaseModel):
    """A tenant's schedules."""

    schedules: list[Schedule]


class Suggestions(BaseModel):
    """Templates for kinds of goal that recur. To accept one, save its `template` as a `plan`."""

    suggestions: list[Suggestion]


class Templates(BaseModel):
    """A tenant's templates."""

    templates: list[Template]


class Experiences(BaseModel):
    """A tenant's experience."""

    experience: list[Experience]


class Cleared(BaseModel):
    """How many entries were deleted."""

    removed: int


class Info(BaseModel):
    """The server's version, the caller's key and Flower's URL."""

    version: str
    key: str
    tenant: str
    can: list[str]
    roles: list[str] | None
    """Null on a server with no keys, where the caller may decide for every role."""
    flower_url: str | None


class Health(BaseModel):
    """The reply of a health check."""

    status: str = "ok"
