"""Runs a job alone on its worker, to learn whether it is what kills workers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Isolation:
    """A shared/exclusive lock over a worker's jobs."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._sharing = 0
        self._suspects = 0
        self._occupied = False

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Run a job beside others. It waits while a job that is suspected of crashes waits or runs."""
        with self._changed:
            self._changed.wait_for(lambda: not self._suspects)
            self._sharing += 1
        try:
            yield
        finally:
            with self._changed:
                self._sharing -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """From inside `shared`: wait until every other job has ended or is itself waiting here."""
        with self._changed:
            self._suspects += 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._sharing == self._suspects and not self._occupied)
            self._occupied = True
        try:
            yield
        finally:
            with self._changed:
                self._suspects -= 1
                self._occupied = False
