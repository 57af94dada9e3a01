"""Daily totals of usage and outcomes: the `[usage]` table, and what reports hold."""

from typing import Annotated

from pydantic import ConfigDict, Field

from goalq.serialization.data_model import DataModel
from goalq.settings import Settings


class UsageOptions(DataModel):
    """The `[usage]` table of goalq.toml."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    metadata: tuple[Annotated[str, Field(pattern=r"^[^\n]{1,200}$")], ...] = Field((), max_length=8)
    """The metadata keys that are totalled."""
    max_values: int | None = Field(None, ge=1, le=100_000)
    """How many values of one key have a row of their own each day (1,000)."""


def usage_options(settings: Settings) -> UsageOptions:
    """Return the `[usage]` table. Raises SetupError."""
    return settings.table("usage", UsageOptions) if "usage" in settings.tables else _DEFAULTS


_DEFAULTS = UsageOptions()


class UsageRow(DataModel):
    """The totals of one day, model, template or metadata value."""

    key: str | None
    """None stands for the goals that have none. `(other)` and `(erased)` hold rows that have no name."""
    goals: int = 0
    """Goals that have ended, each with its last outcome."""
    partial: int = 0
    failed: int = 0
    cancelled: int = 0
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0
    """None if any call's price is unknown, or if there are several currencies."""
    currency: str | None = None
    costs: dict[str, float] = Field(default_factory=dict)
    """By currency, the cost of the calls whose price is known."""
    unpriced_calls: int = 0
    estimated_calls: int = 0
    """Calls whose tokens goalq estimated, because the endpoint gave no counts."""
    lost_calls: int = 0
    """Calls that may have been billed, but whose reply never came. No other figure includes them."""


class UsageTotals(DataModel):
    """Totals by one key: days in order, and otherwise the dearest first."""

    rows: list[UsageRow]


class Count(DataModel):
    """How many goals had a cause, or how many of a tool's calls failed."""

    key: str
    count: int


class Overview(DataModel):
    """A period's totals by day, with the first ten of each ranking."""

    total: UsageRow
    days: list[UsageRow]
    """Every day of the period, in order."""
    failure_causes: list[Count]
    partial_causes: list[Count]
    tool_errors: list[Count]
    dearest: dict[str, list[UsageRow]]
    """By metadata key."""
