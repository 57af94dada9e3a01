"""The fields of a submitted goal. Their docstrings become docs/reference/fields.md."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field

from goalq.files.attachments import Attachment
from goalq.files.options import ReadOptions
from goalq.goal.expect import Expect
from goalq.plan import Plan, Strategy, StrategyOptions
from goalq.serialization.data_model import DataModel
from goalq.settings import DEFAULT_QUEUE

Priority = Literal["low", "normal", "high"]

DEFAULT_TENANT = "default"


class FieldMark(Enum):
    """Where a goal's field may come from, if the goal leaves it out."""

    OWN = auto()
    """Not from `[defaults]`."""
    INHERITED = auto()
    """From the goal that it follows."""


def _not_reserved(queue: str) -> str:
    # A queue is a key in Redis.
    if queue.startswith(("goalq:", "_kombu.")):
        raise ValueError("a queue's name cannot start with 'goalq:' or '_kombu.'")
    return queue


Queue = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_not_reserved)]


class Notify(DataModel):
    """A task of the user's own Celery app that gets the goal when it ends or waits."""

    model_config = ConfigDict(extra="forbid")

    task: str = Field(min_length=1)
    queue: Queue = "celery"


class Budgets(DataModel):
    """Limits on what a goal may spend. `retry` can raise each."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    max_replans: int = Field(3, ge=0, le=10**6)
    """After this many replans, a failure ends the goal with `replans_exhausted`, or asks a person."""
    max_iterations: int = Field(15, ge=1, le=10**6)
    """Model calls for one step, which then fails with `max_iterations`."""
    max_parallel: int | None = Field(None, ge=1, le=10**6)
    """Steps that run at once. The others wait, in the plan's order."""
    max_model_calls: int | None = Field(None, ge=0, le=10**12)
    """Model calls for the goal, which then fails with `budget_exhausted`."""
    max_tokens: int | None = Field(None, ge=0, le=10**12)
    """The same, in prompt and completion tokens."""
    max_cost: float | None = Field(None, ge=0, le=10**9)
    """The same, in the currency of the model's price."""
    deadline_seconds: float | None = Field(None, gt=0, le=10**9)
    """After this time the goal fails with `deadline_exceeded`, even while it waits."""


class GoalSpec(Budgets):
    """A goal as it is submitted: what to do, where, and within which budgets."""

    goal: Annotated[str, FieldMark.OWN]
    """The request, in any language. Optional with `plan` or `template`."""
    plan: Annotated[Plan | None, FieldMark.OWN] = None
    """A ready plan, so that no planner is called."""
    strategy: Strategy = "auto"
    """How the goal is planned and run."""
    strategy_options: StrategyOptions = Field(default_factory=StrategyOptions)
    """Options for the strategy, such as `depth`."""
    context: Any = None
    """Facts for the model: text or JSON."""
    untrusted_input: Annotated[str | None, FieldMark.OWN] = Field(None, max_length=100_000)
    """[An outsider's text](../how-to/policies.md#untrusted-text), such as a ticket: 100,000 characters."""
    instructions: Annotated[str | None, FieldMark.INHERITED] = Field(None, max_length=100_000)
    """Rules for every role of this goal, such as a refund policy. Up to 100,000 characters."""
    model: str | None = Field(None, min_length=1, max_length=200)
    """The model for every role, from those that the workers are set up for. An agent keeps its own."""
    files: Annotated[list[Attachment], FieldMark.OWN] = Field(default_factory=list)
    """Attachments, which become the goal's artifacts."""
    read_options: ReadOptions | None = None
    """[How to read](../how-to/files.md#read-options) the attachments, or a batch's file."""
    follows: Annotated[str | None, FieldMark.OWN] = None
    """The id of an earlier goal. This one knows the requests, tool results and answers of its chain."""
    metadata: Annotated[dict[str, Any], FieldMark.INHERITED] = Field(default_factory=dict)
    """Data for tools, notifications and filters. No model sees it."""
    secrets: Annotated[dict[str, str], FieldMark.OWN] = Field(default_factory=dict, exclude=True, repr=False)
    """Texts for tools alone, such as a customer's token. They are never shown, and go when the goal ends."""
    tools: Annotated[list[str] | None, FieldMark.INHERITED] = None
    """The only tools that the goal may use. Unset: all."""
    output_schema: dict[str, Any] | None = None
    """The answer's JSON schema, or a pydantic class. The answer stays JSON."""
    expect: Expect | None = None
    """The `calls`, `other_calls`, `answer` or `contains` that must hold, or else the goal is `partial`."""
    webhook: str | None = None
    """A URL that gets the goal when it ends or waits."""
    notify: Notify | None = None
    """A Celery `task` and `queue` that get the goal when it ends or waits."""
    queue: Queue = DEFAULT_QUEUE
    """The queue whose workers run it."""
    priority: Priority = "normal"
    """Steps of a higher priority start first."""
    on_exhausted: Literal["fail", "ask"] = "fail"
    """With no replan left, fail or ask a person."""
    on_failure: Literal["finish", "stop"] = "finish"
    """What the unaffected branches do once the goal must fail."""
    undo: Literal["auto", "ask", "never"] = "auto"
    """Whether its writes are undone when it fails or is cancelled. `ask` waits for a person first."""
    concurrency_key: Annotated[str | None, FieldMark.OWN, FieldMark.INHERITED] = Field(
        None, min_length=1, max_length=255
    )
    """In a tenant, one goal with this key runs at a time, such as `order:A-1`."""
    on_busy: Literal["wait", "skip", "replace"] = "wait"
    """If another goal has the key: wait in order, end as `cancelled`, or cancel the earlier ones."""
    approve_plan: bool = False
    """Wait for a person to approve or edit the plan before any step runs."""
    approval_seconds: float | None = Field(None, gt=0, le=10**9)
    """A request that nobody decides in this time counts as rejected."""
    verify: bool = False
    """Have a model check each task step that names no checker."""
    revisable: bool = False
    """Let every task step ask for the plan to be revised."""
    experience: bool | None = None
    """Whether the goal uses and adds to its tenant's experience. Unset: the worker's setting."""
    template: Annotated[str | None, FieldMark.OWN] = None
    """A template's name, in place of `plan`."""
    params: Annotated[dict[str, Any], FieldMark.OWN] = Field(default_factory=dict)
    """The template's parameters."""
    keep_seconds: float | None = Field(None, gt=0, le=10**9)
    """How long the goal is kept after it ends. Unset: `GOALQ_KEEP_SECONDS`."""
    step_retries: int = Field(0, ge=0, le=10**6)
    """`retries` for steps that set none."""
    step_timeout_seconds: float | None = Field(None, gt=0, le=10**9)
    """`timeout_seconds` for steps that set none."""

    @classmethod
    def marked(cls, mark: FieldMark) -> set[str]:
        """Name the fields that have this mark."""
        return {name for name, field in cls.model_fields.items() if mark in field.metadata}

    def or_else(self, values: Mapping[str, Any]) -> Self:
        """Return the spec with `values`, which are valid already, for the fields that it left out."""
        return self.model_copy(update={n: v for n, v in values.items() if n not in self.model_fields_set})
