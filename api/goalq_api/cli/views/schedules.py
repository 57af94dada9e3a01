"""Schedules, with each time in the schedule's own zone."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from goalq.schedule import Schedule
from goalq_api.cli.views import formatting

_HEADING = ["id", "cron", "zone", "next", "fired", "goal", "note"]


def table(schedules: Sequence[Schedule]) -> list[str]:
    """Return the lines of `goalq schedule list`."""
    return formatting.table([_HEADING, *map(_row, schedules)], right=(4,), elastic=(5, 6))


def details(schedule: Schedule) -> Iterator[str]:
    """Yield the lines of `goalq schedule show`."""
    yield f"Schedule {schedule.id}: {_subject(schedule, 500)}"
    if schedule.cron:
        rules = f"overlap: {schedule.overlap}, missed: {schedule.missed}"
        yield f"Cron: {formatting.one_line(schedule.cron)} ({rules})"
    yield coming(schedule)
    last = f", last for {_local(schedule, schedule.last_at)}: goal {schedule.last_goal}"
    yield f"Fired {formatting.count(schedule.fired, 'time')}{last if schedule.last_goal else ''}."
    if schedule.note:
        yield schedule.note


def coming(schedule: Schedule) -> str:
    """Return a schedule's next few times, which show whether its cron line is right."""
    times = [_local(schedule, time) for time in islice(_times(schedule), 3)]
    return f"Next, in {schedule.timezone}: {', '.join(times)}." if times else "No time is left."


def _times(schedule: Schedule) -> Iterator[datetime]:
    time = schedule.next_at
    while time is not None:
        yield time
        time = schedule.first_after(time)


def _row(schedule: Schedule) -> list[str]:
    return [
        schedule.id,
        formatting.one_line(schedule.cron or "", 30),
        schedule.timezone,
        _local(schedule, schedule.next_at),
        str(schedule.fired),
        _subject(schedule, 40),
        formatting.one_line(schedule.note or "", 60),
    ]


def _subject(schedule: Schedule, max_width: int) -> str:
    return formatting.one_line(schedule.goal["goal"], max_width)


def _local(schedule: Schedule, time: datetime | None) -> str:
    if time is None:
        return ""
    return f"{time.astimezone(ZoneInfo(schedule.timezone)):%a %Y-%m-%d %H:%M:%S}".removesuffix(":00")
