"""Keeps a worker's own threads on one core, and moves them when other programs crowd it."""

import os
import random
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Self

from goalq_workers import cores
from goalq_workers.periodic.base import PeriodicThread

# Uneven, so that workers in different containers do not move at the same moment.
INTERVAL_SECONDS = (1, 3)
# How much less of its time another core must be busy, to be worth the move.
MARGIN = 0.3


def better_cores(own: int, load: Mapping[int, float], own_load: float) -> list[int]:
    """The cores that are clearly less busy than `own` is with other programs' work, least busy first."""
    ceiling = load[own] - own_load - MARGIN
    return sorted((core for core in load if core != own and load[core] < ceiling), key=load.__getitem__)


class CoreKeeper(PeriodicThread):
    """On entry, pins the calling thread to a free core. With none free, it does nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._allowed = os.sched_getaffinity(0)
        self._core = _first_free(random.sample(sorted(self._allowed), len(self._allowed)))
        self._sample: tuple[float, float, dict[int, float]] | None = None

    def __enter__(self) -> Self:
        super().__enter__()
        with suppress(OSError):  # A sandbox may forbid it.
            if self._core:
                self._core.pin_this_thread()
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._core:
            self._core.release(self._allowed)

    def tick(self) -> float:
        """Move to a quieter core, if there is one."""
        with suppress(OSError, KeyError):  # A sandbox may hide the figures, and a core may go offline.
            if self._core:
                self._move_if_crowded(self._core)
        return random.uniform(*INTERVAL_SECONDS)

    def _move_if_crowded(self, core: cores.Core) -> None:
        now, used, busy = time.monotonic(), time.process_time(), cores.busy_seconds()
        earlier, self._sample = self._sample, (now, used, busy)
        if earlier is None:
            return
        then, had_used, were_busy = earlier
        load = {number: (busy[number] - were_busy[number]) / (now - then) for number in self._allowed}
        if better := _first_free(better_cores(core.number, load, (used - had_used) / (now - then))):
            self._core = better
            core.release({better.number})


def _first_free(numbers: Iterable[int]) -> cores.Core | None:
    return next(filter(None, map(cores.Core.take, numbers)), None)
