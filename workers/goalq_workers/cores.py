"""The cores that this process may use, and the one that a worker keeps its own threads on.

Python runs one thread at a time, so more cores gain a worker nothing, and passing the interpreter's lock
between them costs it much CPU. Linux sets the cores of each thread, so tools can keep them all.
"""

import math
import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

LOCK_NAME = "goalq-core"
# What the process had before a worker took one core. Empty until then.
_all_cores: set[int] = set()


def can_pin() -> bool:
    """Whether threads can be kept on a core here, and would gain by it."""
    has_lock = getattr(sys, "_is_gil_enabled", lambda: True)()
    return sys.platform == "linux" and has_lock and len(os.sched_getaffinity(0)) > 1


def count() -> int:
    """How many cores this process can keep busy, within a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    return cores


def use_all_cores() -> None:
    """Give this thread, and the threads and processes that it starts, every core again."""
    if _all_cores:
        with suppress(OSError):
            os.sched_setaffinity(0, _all_cores)


def busy_seconds() -> dict[int, float]:
    """How long each core has been busy since the machine started, with other containers' work."""
    busy = {}
    for line in Path("/proc/stat").read_text().splitlines():
        name, *ticks = line.split()
        if name.startswith("cpu") and name[3:]:
            user, nice, system, _idle, _iowait, irq, softirq = map(int, ticks[:7])
            busy[int(name[3:])] = (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")
    return busy


class Core:
    """A core that no other worker on this machine can take until it is released, or the process ends."""

    def __init__(self, number: int, lock: socket.socket) -> None:
        self.number, self._lock = number, lock

    @classmethod
    def take(cls, number: int) -> Self | None:
        """The core, if it is free."""
        # An abstract socket's name is a lock that all users share, and that leaves no file.
        lock = socket.socket(socket.AF_UNIX)
        try:
            lock.bind(f"\0{LOCK_NAME}-{number}")
        except OSError:
            lock.close()
            return None
        return cls(number, lock)

    def pin_this_thread(self) -> None:
        """Keep this thread, and those that it starts, on the core."""
        _all_cores.update(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {self.number})

    def release(self, successors: set[int]) -> None:
        """Move the threads that are kept on this core to `successors`, and free it."""
        for thread in threading.enumerate():
            with suppress(OSError):  # The thread has just ended.
                if thread.native_id and os.sched_getaffinity(thread.native_id) == {self.number}:
                    os.sched_setaffinity(thread.native_id, successors)
        self._lock.close()
