"""What the timing needs of a system, and the processes and folder that each one has."""

import os
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import psutil

from bench.speed.graphs import Graph
from bench.speed.stamps import StampFile
from tests.support.fleet import ROOT, WorkerProcess

# Settings that would send a peer to another server, or its traces off this machine.
_FOREIGN = ("CELERY_", "DBOS_", "GOALQ_", "LANGCHAIN_", "LANGSMITH_", "OPENAI_", "OTEL_", "TEMPORAL_")


class RunFailed(Exception):
    pass


def clean_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    return kept | {"PYTHONPATH": str(ROOT)}


def cpu_seconds(*processes: WorkerProcess) -> float:
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)


class System(ABC):
    """Starts on an empty folder, runs up to `threads` steps at once, and has `cap` seconds to live."""

    def __init__(self, threads: int, cap: float) -> None:
        self.threads = threads
        self.processes: list[WorkerProcess] = []
        self.resources = ExitStack()
        self._cap, self._deadline = cap, time.monotonic() + cap

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def start(self, graph: Graph) -> None: ...

    @abstractmethod
    def confirm(self, graph: Graph) -> None:
        """Wait until the system itself calls the run a success."""

    @abstractmethod
    def cpu(self) -> dict[str, float]:
        """The CPU seconds so far of the "worker" and, where there is one, the "server"."""

    def left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise RunFailed(f"It did not finish within {self._cap:.0f} s.")
        return seconds

    def watch(self) -> None:
        """Raises RunFailed once the time is up or a process has died."""
        self.left()
        for process in self.processes:
            if not process.alive:
                raise RunFailed(f"A process ended early: {process.log()[-600:]}")

    def spawn(self, command: Sequence[str]) -> WorkerProcess:
        log = self.folder / f"process-{len(self.processes)}.log"
        process = WorkerProcess(command, self.folder, clean_environment() | self.stamps.env, log)
        self.resources.callback(process.kill)
        self.processes.append(process)
        return process

    def __enter__(self) -> Self:
        try:
            self.folder = Path(self.resources.enter_context(tempfile.TemporaryDirectory(prefix="speed-")))
            self.stamps = StampFile(self.folder)
            self.open()
        except BaseException:
            self.resources.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()
