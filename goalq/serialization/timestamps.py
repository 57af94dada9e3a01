"""A datetime that is written as ISO 8601 text in JSON, to the millisecond."""

from datetime import datetime
from typing import Annotated

from pydantic import PlainSerializer


def iso_time(moment: datetime) -> str:
    """Write a time as ISO 8601 text."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


Moment = Annotated[datetime, PlainSerializer(iso_time, when_used="json")]
