"""A goal as it is read back, with its steps, its waits and its events."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from goalq.goal.decision_kinds import DECISION_KINDS, Choice, DecisionKind, Kind
from goalq.goal.doubts import Doubt
from goalq.goal.effects import SideEffect
from goalq.plan.models import Step
from goalq.plan.state import StepStatus
from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment

GoalStatus = Literal["queued", "planning", "running", "waiting", "completed", "failed", "cancelled"]
WaitType = Literal["signal", "sleep", "celery_task", "worker"]
DecisionAction = Literal["approve", "reject", "answer", "edit", "cancel", "retry", "undo"]

FINAL_STATUSES = frozenset({"completed", "failed", "cancelled"})


class Usage(DataModel):
    """The model calls, tokens and cost of a goal or a step."""

    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None
    """None if any call's price is unknown."""
    currency: str | None = None
    cached_tokens: int = 0
    """The part of `prompt_tokens` that the provider served from its cache."""
    estimated: bool = False
    """Whether the endpoint left out the counts of any call, so that goalq estimated them."""


class Waiting(DataModel):
    """Something that a person must decide. `step` is None when it concerns the whole goal."""

    id: str
    kind: DecisionKind
    step: str | None = None
    tool: str | None = None
    args: dict[str, Any] | None = None
    reason: str
    since: Moment | None = None
    """When it began to wait."""
    expires_at: Moment | None = None
    """When it is rejected if nobody has decided, or the goal's deadline if that is sooner."""
    role: str | None = None
    """The role that an API key needs in order to decide it."""

    @property
    def definition(self) -> Kind:
        """Its row in the table of kinds."""
        kind = DECISION_KINDS[self.kind]
        return kind.of_step if self.step is not None and kind.of_step else kind

    @property
    def choices(self) -> list[Choice]:
        """What a person can decide about it."""
        return [choice for choice in self.definition.choices if self.tool or choice.input != "args"]

    @property
    def is_plan_approval(self) -> bool:
        """Whether this is the approval of the whole plan, which can be edited while it waits."""
        return self.kind == "plan" and self.step is None


class Decision(DataModel):
    """Something that a person did to a goal: who, what and when."""

    action: DecisionAction
    by: str
    """The person's name, the API key's name, or both as `person (key)`."""
    at: Moment
    plan_version: int
    """The version of the plan that was decided on, or that an edit or a retry wrote."""
    entry: str | None = None
    """The id of the entry in `waiting` that it decided."""
    step: str | None = None
    tool: str | None = None
    args: dict[str, Any] | None = None
    """The call's arguments, if the person edited them."""
    refused: str | None = None
    """Why those arguments were refused, so that the call was not made with them."""
    has_result: bool = False
    """Whether the person gave the call's result, so that the call was not made."""
    reason: str | None = None


class Message(DataModel):
    """Text that was sent to a goal while it ran."""

    number: int
    text: str
    by: str
    at: Moment
    read: bool
    """Whether a model call of the goal has been given it."""
    untrusted: bool = False
    """Whether an outsider wrote it."""


class Turn(DataModel):
    """One goal of a conversation."""

    id: str
    goal: str
    status: GoalStatus
    created_at: Moment
    messages: list[Message]
    answer: Any = None
    error: str | None = None


class Conversation(DataModel):
    """A chain of goals that follow one another, oldest first."""

    goals: list[Turn]
    whole: bool
    """False if it starts earlier, with goals that have expired or are more than 200 back."""


class Artifact(DataModel):
    """A file that a goal's step saved."""

    name: str
    size: int
    content_type: str
    step: str | None = None
    left_out: list[str] = Field(default_factory=list)
    """A sentence on each part that no model is shown, or that `read_table` left out."""


class StepReport(Step):
    """A step with its status, result, times and usage."""

    model_config = ConfigDict(extra="ignore")

    id: str
    parent: str | None = None
    status: StepStatus
    result: Any = None
    error: str | None = None
    error_code: str | None = None
    wait_type: WaitType | None = None
    """What kind of thing a pending step waits for, besides its dependencies."""
    waits_for: str | None = None
    """The signal's name, the Celery task's id, or the worker that it needs. A sleep has none."""
    waits_until: Moment | None = None
    """When that wait ends at the latest."""
    skipped_by: str | None = None
    """The step whose false `when` skipped this one: itself, or one that it depends on."""
    attempts: int = 0
    ready_at: Moment | None = None
    started_at: Moment | None = None
    finished_at: Moment | None = None
    late_stops: list[Moment] = Field(default_factory=list)
    """Each time that it stopped running after its goal had ended, which no event records."""
    usage: Usage = Field(default_factory=Usage)
    revision: int = 1
    """The version of the plan that last wrote this step."""
    worker: str | None = None
    task_id: str | None = None
    """The Celery task that last ran it."""


class GoalSummary(DataModel):
    """A goal without its steps and its answer."""

    id: str
    goal: str
    status: GoalStatus
    error: str | None = None
    error_code: str | None = None
    template: str | None = None
    """The template that it named, or whose wording it matched."""
    replans: int = 0
    plan_version: int = 0
    partial: bool = False
    """It went on without a step that failed, or something is `missing`."""
    missing: list[str] = Field(default_factory=list)
    """What was not done: failed writes, lost asks, unread messages and items, and an unmet `expect`."""
    metadata: dict[str, Any] = Field(default_factory=dict)
    waiting: list[Waiting] = Field(default_factory=list)
    undoing: bool = False
    """It has stopped, and ends once its writes are undone."""
    usage: Usage = Field(default_factory=Usage)
    tenant: str
    queue: str
    created_at: Moment
    finished_at: Moment | None = None

    @property
    def ended(self) -> bool:
        """Whether the goal has completed, failed or been cancelled."""
        return self.status in FINAL_STATUSES


class Goal(GoalSummary):
    """A goal with its steps, answer and files."""

    answer: Any = None
    artifacts: list[Artifact] = Field(default_factory=list)
    left_out: dict[str, list[str]] = Field(default_factory=dict)
    """What was not read, by file: of its artifacts, and of the earlier goals' files that it opened."""
    steps: list[StepReport] = Field(default_factory=list)
    decisions: list[Decision] = Field(default_factory=list)
    """Approvals, rejections, answers, edits, cancels and retries, oldest first."""
    messages: list[Message] = Field(default_factory=list)
    """What was sent to it while it ran, oldest first."""
    doubts: list[Doubt] = Field(default_factory=list)
    """What its models were asked about their plans and calls, and what became of each, oldest first."""
    follows: str | None = None
    """The id of the goal that this one follows."""
    followed_by: list[str] = Field(default_factory=list)
    """The ids of the last 20 goals that were submitted to follow this one, oldest first."""
    stopping: bool = False
    """The goal has ended, but a tool or model call that had started is still running."""
    undone: list[SideEffect] = Field(default_factory=list)
    """Its writes that were undone, oldest first."""
    standing: list[SideEffect] = Field(default_factory=list)
    """If it failed, was cancelled or was undone: its writes that still stand, or may."""
    waits_for_goal: str | None = None
    """The goal whose `concurrency_key` it waits for; `(deleted)` if only a call of that goal is left."""
    plan_waits_for: str | None = None
    """What the check of its plan waits for, such as a worker that has one of the plan's tools."""
    stalled_by: str | None = None
    """Why it cannot go on just now, if Redis is the cause."""

    def step(self, step_id: str) -> StepReport:
        """Return the step with this id. Raises KeyError."""
        for step in self.steps:
            if step.id == step_id:
                return step
        raise KeyError(step_id)


class Event(DataModel):
    """One change in a goal, such as `step.completed`."""

    id: str
    type: str
    at: Moment
    goal_id: str
    step: str | None = None
    data: dict[str, Any] = Field(default_factory=dict)


class RetryPreview(DataModel):
    """What a retry would run again."""

    plan_version: int
    """Pass it to `retry` as `version`, so that only what is listed here is redone."""
    steps: list[str]
    effects: list[SideEffect]
    """The unsafe calls that those steps have made, and so may make again."""
    secrets: list[str] = Field(default_factory=list)
    """The secrets that must be given again."""
