"""The date and time, which a model cannot know."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from goalq.tools.tool import tool


@tool(effect="read")
def clock(timezone: str = "UTC") -> dict[str, str]:
    """The current time and weekday in a zone such as Asia/Shanghai."""
    try:
        now = datetime.now(UTC if timezone.upper() == "UTC" else ZoneInfo(timezone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{timezone!r} is not a time zone. Use an IANA name such as Europe/Paris.") from None
    return {"time": now.isoformat(timespec="seconds"), "weekday": now.strftime("%A")}
