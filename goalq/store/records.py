"""What the scripts keep of a goal and of a job, as far as Python reads it. Times are Redis's, in ms."""

from datetime import UTC, datetime
from typing import overload

from pydantic import Field

from goalq.goal import FINAL_STATUSES, GoalStatus, Usage, Waiting
from goalq.goal.models import WaitType
from goalq.plan.state import StepStatus
from goalq.serialization.data_model import DataModel

PLAN, REPLAN, ANSWER, UNDO, NOTICE, STEP = "plan", "replan", "answer", "undo", "notice", "s"

_STATUS: dict[str, StepStatus] = {
    "running": "in_progress",
    "blocked": "blocked",
    "completed": "completed",
    "failed": "failed",
    "skipped": "skipped",
    "dropped": "skipped",
    "not_taken": "skipped",
}


def step_job(step_id: str) -> str:
    """Return the name of a step's job."""
    return f"{STEP}:{step_id}"


def kind_of(job: str) -> str:
    """Return a job's kind, such as "step" or "plan"."""
    return job.partition(":")[0]


def step_of(job: str) -> str | None:
    """Return the id of a job's step, or None for another kind of job."""
    kind, _, name = job.partition(":")
    return name if kind == STEP else None


@overload
def moment(milliseconds: float) -> datetime: ...
@overload
def moment(milliseconds: float | None) -> datetime | None: ...
def moment(milliseconds: float | None) -> datetime | None:
    """Convert a time in Redis's milliseconds to a datetime."""
    return None if milliseconds is None else datetime.fromtimestamp(milliseconds / 1000, UTC)


class GoalRecord(DataModel):
    """A goal's control state, as the scripts keep it."""

    id: str
    rank: str
    """Orders goals by arrival, and tells a goal from an expired one of the same id."""
    tenant: str
    queue: str
    status: GoalStatus
    created: float
    finished: float | None = None
    deadline: float | None = None
    version: int
    steps: int
    completed: int = 0
    replans: int
    partial: int
    missing: list[str] = Field(default_factory=list)
    template: str | None = None
    """The template that it named or matched."""
    fingerprint: str | None = None
    """A digest of what was submitted."""
    given: list[str] = Field(default_factory=list)
    """The fields that were given their usual values, which the stored spec leaves out."""
    secrets: list[str] = Field(default_factory=list)
    """The names of its secrets."""
    has_effects: bool = False
    has_failed_writes: bool = False
    writes: int = 0
    """The count of its ledger."""
    undoing: GoalStatus | None = None
    """The status that it ends with, once its writes are undone."""
    undo_requested: bool = False
    """A person asked for this undo."""
    undone: int = 0
    """How many of its writes have been undone."""
    redone: int = 0
    """How many of those a retry has dealt with."""
    keys: list[str] = Field(default_factory=list)
    """The queues of its concurrency key and its schedule."""
    awaits_key: bool = False
    decisions: int = 0
    followed_by: list[str] = Field(default_factory=list)
    """Only goalq 0.2 and earlier wrote this. See `followers.of_goal`."""
    conversation: str | None = None
    """For a follow-up, the tag that all the follow-ups of its conversation have."""
    start_erased: bool = False
    """It followed a goal that has been erased."""
    quotes_removed: float | None = None
    """When an erasure last took out what it quoted."""
    messages: int = 0
    messages_read: int = 0
    """How many of its messages a model call has been given."""
    messages_heeded: int = 0
    """How many of them a model has read that could change the plan."""
    messages_offered: int = 0
    """How many of them the replanner has been started for."""
    heeding: bool = False
    """No step starts until the replanner has read them."""
    untrusted: str | None = None
    """The first untrusted text that any of its jobs may have read."""
    repaired: bool = False
    untrusted_repair: bool = False
    """A repair was written after such text was read."""
    ruled_out: int = 0
    """How many times a condition has ruled out a step."""
    exact_arguments: bool = False
    """False if goalq 0.1 submitted the goal: its calls are recorded with every default filled in."""
    drafting: bool = False
    """Steps have started, and the planner is still writing the rest."""
    error: str | None = None
    error_code: str | None = None
    busy: int
    idle: int = 0
    blocked: int = 0
    usage: Usage = Field(default_factory=Usage)
    spent: dict[str, float] = Field(default_factory=dict)
    """The calls, tokens and cost that budgets are checked against, with what open calls have reserved."""
    tools_report_usage: bool = False
    max_replans: int
    max_iterations: int
    max_model_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    trace: str | None = None
    """The W3C traceparent of whoever submitted it."""

    @property
    def ended(self) -> bool:
        """Whether the goal has completed, failed or been cancelled."""
        return self.status in FINAL_STATUSES


class Handover(DataModel):
    """A job's search for a worker that has what it needs."""

    waits_for: str
    waits_until: float | None = None
    since: float
    count: int
    """How many times a worker has passed it on."""


class JobWait(DataModel):
    """A job's sleep, or its wait for a signal or a Celery task."""

    signal: str | None = None
    note: str | None = None
    """The name under which the signal's payload is set aside for the job."""
    celery_task: str | None = None
    ends_at: int | None = None
    slots: dict[str, str] | None = None
    """The `max_concurrency` slots that its open calls keep until it ends: each ticket, with its Redis key."""
    dormant: bool = False
    """It may last long, so the goal does not wait for it before failing or asking a person."""


class JobRecord(DataModel):
    """A job's control state, as the scripts keep it."""

    name: str
    phase: str
    order: int = 0
    revision: int
    attempts: int
    length: int
    """Entries in its transcript."""
    base: int
    """Where in the transcript its current conversation starts."""
    ran: float = 0
    """How long this attempt has run before this claim, waits left out."""
    retried: int = 0
    outages: int = 0
    """Model calls in a row that met an outage."""
    crashes: int = 0
    """Leases in a row that expired with no call recorded as ended."""
    blamed: bool = False
    """Its worker died while it ran alone."""
    queue: str | None = None
    """Its queue, if that is not its goal's."""
    agreed: bool = False
    """For an undo: a person has approved it, although some writes will stand."""
    announces: GoalStatus | None = None
    """For a notification: the status that it announces."""
    error_code: str | None = None
    handover: Handover | None = None
    wait: JobWait | None = None
    """It holds only while the job is `delayed`: goalq 0.1 leaves it behind when it cancels the goal."""
    claimed_at: float = 0
    missing: list[str] = Field(default_factory=list)
    """What a completed step left out of its result."""
    untrusted: str | None = None
    """The first untrusted text that it may have read."""
    written_after: str | None = None
    """The same, of the model that wrote its step."""
    repaired: bool = False
    """A repair wrote its step, or that step's parent."""
    messages_heeded: int = 0
    """How many of the goal's messages the model that planned it, as a child step, had read."""
    writing: bool = False
    """A write of this attempt has started, and has no recorded end."""
    signalled: bool = False
    """It has waited for a signal."""
    skipped_by: str | None = None
    """The step whose false condition ruled this one out."""
    ready_at: float | None = None
    started_at: float | None = None
    finished_at: float | None = None
    late_stops: list[float] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    worker: str | None = None
    task_id: str | None = None

    @property
    def status(self) -> StepStatus:
        """The step status that users see for this phase."""
        return _STATUS.get(self.phase, "pending")

    @property
    def wait_type(self) -> WaitType | None:
        """What kind of thing the job waits for, besides its dependencies."""
        if self.wait and self.phase == "delayed":
            return "signal" if self.wait.signal else "celery_task" if self.wait.celery_task else "sleep"
        return "worker" if self.waits_for else None

    @property
    def waits_for(self) -> str | None:
        """The signal, Celery task or worker that the job waits for."""
        if self.wait and self.phase == "delayed":
            return self.wait.signal or self.wait.celery_task
        return self.handover.waits_for if self.handover and self.phase != "running" else None

    @property
    def waits_until(self) -> float | None:
        """When that wait ends at the latest."""
        if self.wait and self.phase == "delayed":
            return self.wait.ends_at
        return self.handover.waits_until if self.handover and self.phase != "running" else None


class PendingDecision(Waiting):
    """A decision that a job waits for, as it is stored."""

    job: str
    call: str
    """What in the job's transcript the decision is about."""


class WindowJob(DataModel):
    """A job in a window, with its queue and its unmet dependencies."""

    job: str
    queue: str
    needs: list[str] = Field(default_factory=list)


class Window(DataModel):
    """Ready jobs of one goal, with the steps that wait for nothing outside the window."""

    goal: str
    version: int
    queue: str
    level: int
    """The broker priority of its offers."""
    jobs: list[WindowJob]

    @property
    def ready(self) -> list[WindowJob]:
        """The jobs that can start now."""
        return [job for job in self.jobs if not job.needs]
