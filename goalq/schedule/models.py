"""A schedule: a goal that is submitted at a time, or on a cron line."""

from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field

from goalq.schedule.cron import Cron
from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment


class Timing(DataModel):
    """When a schedule fires. It has one of `at` and `cron`."""

    # The HTTP API shows these descriptions. Reading them from docstrings would slow every start.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str | None = Field(
        None,
        pattern=r"^\w[\w.:-]*$",
        max_length=100,
        description="A name of your choice; unset, a random one. Using it again replaces that schedule.",
    )
    at: Moment | None = Field(
        None, description="One time, at most `grace_seconds` ago. Without an offset it is read in `timezone`."
    )
    cron: str | None = Field(
        None,
        max_length=500,
        description="Five fields, six with the seconds first, "
        "or `@hourly`, `@daily`, `@weekly`, `@monthly`, `@yearly`.",
    )
    timezone: str = Field("UTC", max_length=100, description="An IANA time zone.")
    overlap: Literal["skip", "allow", "replace", "wait"] = Field(
        "skip",
        description="What to do if the last goal is still running or waiting. `replace` cancels that goal.",
    )
    missed: Literal["once", "skip", "all"] = Field(
        "once",
        description="Which times to fire of those that passed with no worker up. `once` fires the latest.",
    )
    grace_seconds: float = Field(
        60, ge=1, le=10**9, description="How late a time may be before it counts as missed."
    )

    @property
    def times(self) -> Cron | None:
        """The parsed cron line, if there is one."""
        return None if self.cron is None else Cron(self.cron, ZoneInfo(self.timezone))

    def first_after(self, moment: datetime) -> datetime | None:
        """Return the cron line's first time after `moment`, or None if there is none."""
        return self.times.first_after(moment) if self.times else None


class ScheduleSpec(Timing):
    """A schedule as it is submitted: its timing and its goal."""

    id: str
    goal: dict[str, Any]
    """The submitted fields of each goal."""


class Schedule(ScheduleSpec):
    """A stored schedule, with its next time and its last goal."""

    created_at: Moment
    next_at: Moment | None = None
    """None once no time is left."""
    fired: int = 0
    last_at: Moment | None = None
    """The time for which `last_goal` was submitted."""
    last_goal: str | None = None
    note: str | None = None
    """Why no goal was submitted for the latest time."""
