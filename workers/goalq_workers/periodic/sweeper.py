"""Every worker runs the same sweeper, with no leader: each sweep is one atomic script.

It frees expired leases, wakes due timers, offers again what the broker lost, enforces deadlines and
deletes expired goals. What becomes ready is published on the normal path.
"""

import time

from goalq.broker.publisher import Publisher
from goalq.store.jobs import maintenance
from goalq.store.store import Store
from goalq_workers.periodic.base import PeriodicThread

# The longest that a timer which another process has just set can be overlooked.
INTERVAL_SECONDS = 0.25


class Sweeper(PeriodicThread):
    """Acts on the store's timers, and publishes what becomes ready."""

    def __init__(self, store: Store, publisher: Publisher, lease_seconds: float) -> None:
        super().__init__()
        self._store = store.with_retry_timeout(0)
        self._publisher = publisher
        self._lease_seconds = lease_seconds
        self._last: float | None = None
        self._after_outage = False

    def tick(self) -> float:
        """Sweep once."""
        # Stays set if the sweep raises. Nobody could renew while Redis was unreachable, so leases get grace.
        after_outage, self._after_outage = self._after_outage, True
        sweep = maintenance.sweep(self._store, self._lease_seconds, self._last, after_outage)
        self._after_outage = False
        started = time.monotonic()
        self._publisher.publish(sweep.windows)
        publishing = time.monotonic() - started
        self._last = sweep.at + publishing * 1000
        return max(min(sweep.next_seconds, INTERVAL_SECONDS) - publishing, 0)
