"""A schedule: a goal that is submitted at a time, or on a cron line."""

from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from goalq.schedule.cron import Cron
from goalq.serialization.timestamps import Moment


class Timing(BaseModel):
    """When a schedule fires. It has one of `at` and `cron`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    id: str | None = Field(None, pattern=r"^\w[\w.:-]*$", max_length=100)
    """A name of your choice. Using it again replaces that schedule."""
    at: Moment | None = None
    """One time. Without an offset it is read in `timezone`."""
    cron: str | None = Field(None, max_length=500)
    """Five fields, or six with the seconds first."""
    timezone: str = Field("UTC", max_length=100)
    overlap: Literal["skip", "allow", "replace", "wait"] = "skip"
    """What a time does while the schedule's last goal has not ended."""
    missed: Literal["once", "skip", "all"] = "once"
    """What becomes of times that passed while nothing could fire them."""
    grace_seconds: float = Field(60, ge=1, le=10**9)
    """How late a time may be before it counts as missed."""

    @property
    def times(self) -> Cron | None:
        return None if self.cron is None else Cron(self.cron, ZoneInfo(self.timezone))

    def first_after(self, moment: datetime) -> datetime | None:
        return self.times.first_after(moment) if self.times else None


class ScheduleSpec(Timing):
    id: str
    goal: dict[str, Any]
    """The submitted fields of each goal."""


class Schedule(ScheduleSpec):
    created_at: Moment
    next_at: Moment | None = None
    """None once no time is left."""
    fired: int = 0
    last_at: Moment | None = None
    """The time that `last_goal` stands for."""
    last_goal: str | None = None
    note: str | None = None
    """Why the latest time gave no goal, or has not yet."""
