"""A batch's limits, its progress, and the result of one row."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from goalq.goal import GoalStatus, RetryPreview, Usage
from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment

DEFAULT_CONCURRENCY = 64
NAME_CHARACTERS = 200

BatchStatus = Literal["running", "waiting", "interrupted", "completed", "failed", "cancelled"]
RepeatedRows = Literal["skip", "run"]
RowStatus = Literal["queued", "running", "waiting", "completed", "failed", "cancelled", "deleted"]
Cap = Literal["max_tokens", "max_cost"]


class BatchLimits(DataModel):
    """What all the rows of a batch may use together. A retry can change each."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    max_tokens: int | None = Field(None, ge=0, le=10**12)
    """Prompt and completion tokens."""
    max_cost: float | None = Field(None, ge=0, le=10**9)
    """Money, in the currency of the model's price."""
    concurrency: int | None = Field(None, ge=1, le=10_000)
    """Rows that run at once (64). A row that sleeps or waits for a person does not count."""


class RowCounts(DataModel):
    """How many rows have each status."""

    queued: int = 0
    running: int = 0
    waiting: int = 0
    completed: int = 0
    failed: int = 0
    cancelled: int = 0
    deleted: int = 0
    """Failed rows that have been erased."""


class Batch(BatchLimits):
    """A batch's progress and usage."""

    id: str
    name: str | None = None
    """The name that it was given, or else its file's and what its rows do. It is erased with the last row."""
    goal: str | None = None
    """The request of its first row, while that goal is in Redis."""
    status: BatchStatus
    """`waiting`: all that is left waits for a person. `interrupted`: some rows were never submitted."""
    rows: int
    submitted: int
    """The rows that have been stored. They start at once, while the rest are still being stored."""
    counts: RowCounts
    partial: int = 0
    """Completed rows that are `partial`."""
    usage: Usage = Field(default_factory=Usage)
    error: str | None = None
    """Why no more rows start."""
    error_code: str | None = None
    cancelled_by: str | None = None
    cancelled_at: Moment | None = None
    created_at: Moment
    finished_at: Moment | None = None

    @property
    def ended(self) -> bool:
        """Whether nothing more happens without a retry."""
        return self.status in ("completed", "failed", "cancelled")

    @property
    def done(self) -> int:
        """How many rows have ended."""
        return self.counts.completed + self.counts.failed + self.counts.cancelled + self.counts.deleted


class RowResult(DataModel):
    """One row's columns, beside the outcome of its goal."""

    row: int
    """Its place among the rows, from 1."""
    goal_id: str | None = None
    status: GoalStatus | Literal["deleted", "not_submitted"]
    """`deleted`: the goal has expired or was erased, and the row's columns went with it."""
    columns: dict[str, Any] = Field(default_factory=dict)
    answer: Any = None
    partial: bool = False
    missing: list[str] = Field(default_factory=list)
    error: str | None = None
    error_code: str | None = None
    usage: Usage = Field(default_factory=Usage)


class RowRetry(RetryPreview):
    """What a retry would run again in one row."""

    row: int


class BatchRetryPreview(DataModel):
    """What a retry of a batch would do."""

    rows: int
    """How many rows would go on."""
    repeats: list[RowRetry]
    """Those of them that may make an unsafe call again."""
    secrets: list[str]
    """The secrets that must be given again."""

    @property
    def seen(self) -> dict[int, int]:
        """The `plan_version` of each of `repeats`, by row. Pass it to `retry` to consent to just these."""
        return {repeat.row: repeat.plan_version for repeat in self.repeats}
