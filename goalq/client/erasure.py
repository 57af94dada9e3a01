"""Reads a caller's choice of the goals to erase."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from goalq import limits
from goalq.errors import InvalidInput
from goalq.store.history import erasure


def selection_of(
    tenant: str,
    id: str | None,
    metadata: Mapping[str, Any] | None,
    ended_before: datetime | str | None,
    among: Collection[str] | None,
    conversation: bool,
) -> erasure.Selection:
    """Check the arguments of `Client.delete`. Raises InvalidInput."""
    if (id is None) == (not metadata and ended_before is None):
        raise InvalidInput("Say which goals to erase: one id, or else metadata, an end time or both.")
    if id is not None and not (isinstance(id, str) and id and id.isprintable()):
        raise InvalidInput("The id must be text. To erase by metadata, pass it as `metadata=`.")
    if conversation and id is None:
        raise InvalidInput("To erase a conversation, give the id of one of its goals.")
    limits.check_value(dict(metadata or {}), "The metadata")
    before = None if ended_before is None else _time(ended_before)
    allowed = None if among is None else set(among)
    return erasure.Selection(tenant, id, metadata or {}, before, allowed, conversation)


def _time(given: datetime | str) -> datetime:
    """A time with no zone is in UTC, like every time that goalq shows."""
    try:
        time = given if isinstance(given, datetime) else datetime.fromisoformat(given)
    except (TypeError, ValueError):
        raise InvalidInput(
            f"{str(given)[:50]!r} is not an ISO 8601 time, such as 2026-01-31 or 2026-01-31T08:00Z."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
