"""The time that a caller is willing to wait for a goal."""

import logging
import math
import time

from goalq.store.monitoring import health
from goalq.store.store import RETRY_TIMEOUT_SECONDS, Store

log = logging.getLogger(__name__)

FIRST_DIAGNOSIS_SECONDS, LONGEST_DIAGNOSIS_SECONDS = 3, 60


class Deadline:
    """The timeout of one wait for a goal or a batch."""

    def __init__(self, goal_id: str, timeout: float | None, kind: str = "Goal") -> None:
        self._subject, self._timeout = f"{kind} {goal_id}", timeout
        self._started = time.monotonic()
        self._until = math.inf if timeout is None else self._started + timeout
        self._next_diagnosis = min(self._started + FIRST_DIAGNOSIS_SECONDS, self._until)
        self._cause, self._in_last_round = "", False

    def left(self) -> float:
        """Return the seconds that remain. Raises TimeoutError if none do."""
        seconds = self._until - time.monotonic()
        if seconds <= 0 and not self._in_last_round:
            self._in_last_round = True  # The caller's next `store` looks for the cause.
            return 0
        if seconds <= 0:
            message = f"{self._subject} has not ended after {self._timeout:g} s. {self._cause}"
            raise TimeoutError(message.strip())
        return seconds

    def store(self, store: Store) -> Store:
        """Return the store, set to retry through an outage until this deadline."""
        store.open()
        if time.monotonic() >= self._next_diagnosis:
            self._diagnose(store)
        seconds = self._until - time.monotonic()
        return store.with_retry_timeout(
            10 * RETRY_TIMEOUT_SECONDS if self._timeout is None else max(seconds, 1)
        )

    def _diagnose(self, store: Store) -> None:
        now = time.monotonic()
        later = now + min(now - self._started, LONGEST_DIAGNOSIS_SECONDS)
        self._next_diagnosis = min(later, self._until) if now < self._until else math.inf
        cause = str(health.stall_cause(store.with_retry_timeout(0)) or "")
        if cause and cause != self._cause:
            log.warning("%s cannot go on. %s", self._subject, cause)
        self._cause = cause
