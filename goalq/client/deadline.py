"""The time that a caller is willing to wait for a goal."""

import math
import time

from goalq.store.store import RETRY_TIMEOUT_SECONDS, Store


class Deadline:
    def __init__(self, goal_id: str, timeout: float | None) -> None:
        self._goal_id, self._timeout = goal_id, timeout
        self._until = math.inf if timeout is None else time.monotonic() + timeout

    def left(self) -> float:
        """Return the seconds that remain. Raises TimeoutError if none do."""
        seconds = self._until - time.monotonic()
        if seconds <= 0:
            raise TimeoutError(f"Goal {self._goal_id} has not ended after {self._timeout:g} s.")
        return seconds

    def store(self, store: Store) -> Store:
        """Return the store, set to retry through an outage until this deadline."""
        store.open()
        seconds = self._until - time.monotonic()
        return store.with_retry_timeout(
            10 * RETRY_TIMEOUT_SECONDS if self._timeout is None else max(seconds, 1)
        )
