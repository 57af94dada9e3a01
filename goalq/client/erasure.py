"""Reads a caller's choice of the goals to erase."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from goalq import limits
from goalq.client.times import read_time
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
    before = read_time(ended_before)
    allowed = None if among is None else set(among)
    return erasure.Selection(tenant, id, metadata or {}, before, allowed, conversation)
