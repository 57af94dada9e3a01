"""One heartbeat renews all of a worker's leases, however long their tools run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from goalq.errors import GoalqError
from goalq.store.jobs import maintenance
from goalq.store.jobs.fencing import LeaseLost
from goalq.store.jobs.lease import Lease
from goalq.store.store import Store
from goalq_workers.periodic.base import PeriodicThread

BEATS_PER_LEASE = 5
# A connection that has gone silent must be replaced with time left to renew on the new one.
REPLY_TIMEOUTS_PER_LEASE = 5


class Heartbeat(PeriodicThread):
    """Renews all of a worker's leases in one round trip."""

    def __init__(self, url: str, lease_seconds: float) -> None:
        super().__init__()
        self.store = Store(url, retry_seconds=0, reply_seconds=lease_seconds / REPLY_TIMEOUTS_PER_LEASE)
        self._seconds = lease_seconds
        self._leases: dict[str, Lease] = {}

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.store.close()

    @contextmanager
    def renewing(self, lease: Lease) -> Iterator[None]:
        """Keep renewing `lease` until the block ends."""
        self._leases[lease.token] = lease
        try:
            yield
        except LeaseLost:
            # If its goal was deleted, the goal's keys have been kept for it.
            with suppress(GoalqError):
                maintenance.renew(self.store, [lease], 0)
            raise
        finally:
            del self._leases[lease.token]

    def tick(self) -> float:
        """Renew every lease once."""
        if leases := list(self._leases.values()):
            maintenance.renew(self.store, leases, self._seconds)
        return self._seconds / BEATS_PER_LEASE

    def give_up(self) -> None:
        """End every lease now, for a process that is about to exit with calls under way."""
        self._stopping.set()
        with suppress(GoalqError):
            maintenance.renew(self.store, list(self._leases.values()), 0)
