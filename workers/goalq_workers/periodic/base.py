"""A task that a worker repeats on a thread of its own."""

import logging
import threading
from abc import ABC, abstractmethod
from typing import Self

from goalq.errors import StoreUnavailable

log = logging.getLogger(__name__)

AFTER_ERROR_SECONDS = 0.2


class PeriodicThread(ABC):
    """Calls `tick` repeatedly on a background thread, while it is entered."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name=type(self).__name__, daemon=True)

    @abstractmethod
    def tick(self) -> float:
        """Do the task once. Returns the seconds until it is next due."""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(timeout=2)

    def _repeat(self) -> None:
        pause, reported = 0.0, None
        while not self._stopping.wait(pause):
            try:
                pause, reported = self.tick(), None
            except Exception as error:
                if type(error) is not reported:
                    unexpected = not isinstance(error, StoreUnavailable)
                    log.warning("%s will try again: %s", self._thread.name, error, exc_info=unexpected)
                pause, reported = AFTER_ERROR_SECONDS, type(error)
