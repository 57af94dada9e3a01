"""The times that a cron line names in a time zone.

A time of day that the clocks skip is taken when they land, and one that they repeat is taken the first
time. A line whose minute or hour starts with `*` follows elapsed time instead. Both are as in Debian's cron.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from goalq.errors import InvalidInput

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@midnight": "0 0 * * *",
}
_AWS = re.compile(r"cron\((.*)\)")
_NUMBERED_WEEKDAY = re.compile(r"(?:^|[,-])\d")


@dataclass(frozen=True)
class Cron:
    """A parsed cron line in a time zone.

    Its methods take and return UTC, since two times in one zone would compare by their wall clocks.
    """

    line: str
    zone: ZoneInfo

    def first_after(self, moment: datetime) -> datetime | None:
        """Return the first time after `moment`, or None if there is none."""
        return next(self._after(moment), None)

    def latest(self, due: datetime, now: datetime) -> datetime:
        """Return the last time from `due` to `now`, without walking through a long outage."""
        span = timedelta(seconds=1)
        while True:
            start = max(due, now - span)
            passed = list(takewhile(lambda time: time <= now, self._after(start)))
            if passed or start == due:
                return passed[-1] if passed else due
            span *= 2

    def _after(self, moment: datetime) -> Iterator[datetime]:
        # cronsim handles clock changes only for five fields, so the seconds are added here.
        try:
            line = _standard(self.line)
            seconds = sorted(CronSim(line, moment).seconds)
        except (CronSimError, ValueError) as error:
            raise InvalidInput(
                f"The cron line {self.line!r} is not valid: {str(error)[:1].lower()}{str(error)[1:]}. "
                "It takes minute, hour, day of month, month and day of week, as in '30 9 * * mon-fri'."
            ) from None
        start = (moment - timedelta(minutes=1)).astimezone(self.zone)
        for minute in CronSim(" ".join(line.split()[-5:]), start):
            times = (minute.astimezone(UTC) + timedelta(seconds=second) for second in seconds)
            yield from (time for time in times if time > moment)


def _standard(line: str) -> str:
    """Return a line of Quartz, Spring or AWS as one of five or six fields. Raises ValueError."""
    line = _NICKNAMES.get(line.strip().lower(), line).strip()
    if line.upper().startswith(("CRON_TZ=", "TZ=")):
        raise ValueError("give its time zone as the schedule's `timezone`")
    wrapped = _AWS.fullmatch(line)
    fields = (wrapped[1] if wrapped else line).replace("？", "?").split()
    if len(fields) == 6 and "?" in (fields[2], fields[4]):  # AWS has a year, and no seconds.
        fields.insert(0, "0")
    is_quartz = len(fields) == 7 or (len(fields) == 6 and "?" in (fields[3], fields[5]))
    if len(fields) == 7 and fields.pop() != "*":
        raise ValueError("its year must be *")
    if is_quartz and _NUMBERED_WEEKDAY.search(fields[5]):
        raise ValueError("name its weekdays, since 1 is sun in Quartz and AWS, but mon elsewhere")
    return " ".join("*" if field == "?" else field for field in fields)
