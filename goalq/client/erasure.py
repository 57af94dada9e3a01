"""The part of the client that erases goals."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from goalq import limits
from goalq.broker.publisher import Publisher
from goalq.client.decisions import decider
from goalq.errors import InvalidInput
from goalq.goal.erasure import Erased, Erasure
from goalq.store.history import erasure
from goalq.store.store import Store


class ErasingClient:
    """The methods of `Client` that erase goals and read the log of erasures."""

    store: Store
    publisher: Publisher
    tenant: str

    def delete(
        self,
        id: str | None = None,
        *,
        metadata: Mapping[str, Any] | None = None,
        ended_before: datetime | str | None = None,
        dry_run: bool = False,
        among: Collection[str] | None = None,
        by: str | None = None,
    ) -> Erased:
        """Erase one goal, or every goal that has all of `metadata` and ended before `ended_before`.

        A goal that has not ended is cancelled first. Nothing of it stays in Redis or the archive, and there
        is no undo. `dry_run` only reports what would go; pass its `goals` as `among` to erase no others.
        """
        if (id is None) == (not metadata and ended_before is None):
            raise InvalidInput("Say which goals to erase: one id, or else metadata, an end time or both.")
        if id is not None and not (isinstance(id, str) and id and id.isprintable()):
            raise InvalidInput("The id must be text. To erase by metadata, pass it as `metadata=`.")
        limits.check_value(dict(metadata or {}), "The metadata")
        before = None if ended_before is None else _time(ended_before)
        allowed = None if among is None else set(among)
        selection = erasure.Selection(self.tenant, id, metadata or {}, before, allowed)
        if dry_run:
            return erasure.preview(self.store, selection)
        eraser = erasure.Eraser(self.store, selection, decider(by))
        try:
            return eraser.run()
        finally:
            self.publisher.publish(eraser.windows)

    def list_erasures(self, limit: int = 100) -> list[Erasure]:
        """Return who erased goals of this tenant, and when, newest first."""
        if limit < 1:
            raise InvalidInput("The limit must be at least 1.")
        return erasure.log_of(self.store, self.tenant, limit)


def _time(given: datetime | str) -> datetime:
    """A time with no zone is in UTC, like every time that goalq shows."""
    try:
        time = given if isinstance(given, datetime) else datetime.fromisoformat(given)
    except (TypeError, ValueError):
        raise InvalidInput(
            f"{str(given)[:50]!r} is not an ISO 8601 time, such as 2026-01-31 or 2026-01-31T08:00Z."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
