"""One heartbeat renews all of a worker's leases, however long their tools run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from goalq.errors import GoalqError
from goalq.store import maintenance
from goalq.store.lease import Lease
from goalq.store.store import Store
from goalq_workers.periodic.base import PeriodicThread

BEATS_PER_LEASE = 5


class Heartbeat(PeriodicThread):
    def __init__(self, store: Store, lease_seconds: float) -> None:
        super().__init__()
        self._store = store.with_retry_timeout(0)
        self._seconds = lease_seconds
        self._leases: dict[str, Lease] = {}

    @contextmanager
    def renewing(self, lease: Lease) -> Iterator[None]:
        self._leases[lease.token] = lease
        try:
            yield
        finally:
            del self._leases[lease.token]

    def tick(self) -> float:
        """Renew every lease once."""
        if leases := list(self._leases.values()):
            maintenance.renew(self._store, leases, self._seconds)
        return self._seconds / BEATS_PER_LEASE

    def give_up(self) -> None:
        """End every lease now, for a process that is about to exit with calls under way."""
        self._stopping.set()
        with suppress(GoalqError):
            maintenance.renew(self._store, list(self._leases.values()), 0)
