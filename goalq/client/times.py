"""Reads a time that a caller gives."""

import re
from datetime import UTC, date, datetime, timedelta

from goalq.errors import InvalidInput

Time = datetime | date | str


def read_time(given: Time | None) -> datetime | None:
    """A time with no zone is in UTC, like every time that goalq shows. `7d` is seven days ago."""
    if given is None:
        return None
    text = given.isoformat() if isinstance(given, date) else str(given).strip()
    if days := re.fullmatch(r"([0-9]{1,5})d", text):
        return datetime.now(UTC) - timedelta(days=int(days[1]))
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidInput(
            f"{text[:50]!r} is not an ISO 8601 time, such as 2026-01-31 or 2026-01-31T08:00Z, or an age, "
            "such as 7d."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
