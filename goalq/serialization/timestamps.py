"""A datetime that is written as ISO 8601 text in JSON, to the millisecond."""

from datetime import datetime
from typing import Annotated

from pydantic import PlainSerializer


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


Moment = Annotated[datetime, PlainSerializer(_iso, when_used="json")]
