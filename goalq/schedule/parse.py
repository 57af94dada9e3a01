"""Validates the fields of a submitted schedule."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4
from zoneinfo import ZoneInfo, available_timezones

from goalq.errors import InvalidInput
from goalq.goal.spec import GoalSpec
from goalq.schedule.models import ScheduleSpec, Timing
from goalq.suggestions import Suggester
from goalq.validation import validate_fields


def parse_schedule(fields: Mapping[str, Any], goal: GoalSpec) -> ScheduleSpec:
    """Validate a schedule.

    `fields` are those of `Timing`, and `goal` has been through `parse_spec`. Raises InvalidInput.
    """
    if goal.files:
        raise InvalidInput("A schedule takes no files. Have a tool fetch them each time.")
    if goal.secrets:
        raise InvalidInput("A schedule takes no secrets, since it would keep them. Have a tool look them up.")
    fitting, errors = validate_fields(Timing, fields)
    if errors:
        raise InvalidInput("\n".join(f"The schedule {error.problem}" for error in errors))
    timing = Timing(**fitting)
    if (timing.at is None) == (timing.cron is None):
        raise InvalidInput("A schedule takes exactly one of `at` and `cron`.")
    zone = _zone(timing.timezone)
    if timing.at is None and timing.first_after(datetime.now(UTC)) is None:
        raise InvalidInput(f"The cron line {timing.cron!r} names no time in the next 50 years.")
    settled = {"id": timing.id or uuid4().hex[:12], "at": timing.at and _instant(timing.at, zone)}
    # A field that was given its usual value still wins over `[defaults]`.
    given = goal.model_dump(include=goal.model_fields_set - {"plan", "files"})
    return ScheduleSpec(**dict(timing) | settled, goal=given | goal.model_dump(exclude_defaults=True))


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        hint = Suggester(sorted(available_timezones())).hint(name) or " Use a name such as 'Asia/Shanghai'."
        raise InvalidInput(f"There is no time zone {name!r}.{hint}") from None


def _instant(at: datetime, zone: ZoneInfo) -> datetime:
    if not 1970 < at.year < 9000:
        raise InvalidInput(f"The year of `at`, {at.year}, is out of range.")
    if at.tzinfo is not None:
        return at.astimezone(UTC)
    instant = at.replace(tzinfo=zone).astimezone(UTC)
    if instant.astimezone(zone).replace(tzinfo=None) != at:
        raise InvalidInput(f"There is no {at} in {zone.key}: its clocks skip that time.")
    return instant
