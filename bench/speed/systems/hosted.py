"""Peers, each in a process of `bench.speed.peers`."""

import shutil
import sys
from multiprocessing.connection import Client

from bench.speed.graphs import Graph
from bench.speed.peers.host import PRAGMAS, SOCKET
from bench.speed.systems.system import RunFailed, System, cpu_seconds
from tests.support.waiting import free_port, until

TEMPORAL_TUNING = (
    "system.enableActivityEagerExecution=true",
    "history.transferProcessorMaxPollRPS=1000",
    # One worker is served soonest from one partition, and no rate limit should hold it back.
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
    "frontend.rps=100000",
    "frontend.namespaceRPS=100000",
    "history.rps=100000",
    "matching.rps=100000",
)


class Hosted(System):
    """A peer sets its own concurrency, which is never less than `threads`."""

    def __init__(self, module: str, argument: str, threads: int, cap: float) -> None:
        super().__init__(threads, cap)
        self._module, self._argument = module, argument

    def open(self) -> None:
        self._worker = self.spawn([sys.executable, "-m", f"bench.speed.peers.{self._module}", self._argument])
        until(lambda: self.watch() or self._worker.ready, "the peer to start", self.left())
        self._link = self.resources.enter_context(Client(str(self.folder / SOCKET)))

    def start(self, graph: Graph) -> None:
        self._link.send(graph)

    def confirm(self, graph: Graph) -> None:
        self._link.send(graph.run)
        if not self._link.poll(self.left()):
            raise RunFailed(f"Every step of {graph.name} ran, but the run did not end.")
        try:
            self._link.recv()
        except EOFError:
            raise RunFailed(f"The run of {graph.name} failed: {self._worker.log()[-600:]}") from None

    def cpu(self) -> dict[str, float]:
        return {"worker": cpu_seconds(self._worker)}


class Temporal(Hosted):
    def __init__(self, threads: int, cap: float) -> None:
        self._port = free_port()
        super().__init__("temporal_worker", f"127.0.0.1:{self._port}", threads, cap)

    def open(self) -> None:
        if not shutil.which("temporal"):
            raise RunFailed("`temporal` is not on PATH. It is in conda-forge's package temporalio-cli.")
        command = ["temporal", "server", "start-dev", "--headless", "--db-filename=temporal.sqlite"]
        command += ["--ip=127.0.0.1", f"--port={self._port}", "--log-level=error"]
        command += [f"--sqlite-pragma={pragma}" for pragma in PRAGMAS]
        command += [f"--dynamic-config-value={value}" for value in TEMPORAL_TUNING]
        self._server = self.spawn(command)
        until(lambda: self.watch() or "Metrics:" in self._server.log(), "Temporal to start", self.left())
        super().open()

    def cpu(self) -> dict[str, float]:
        return super().cpu() | {"server": cpu_seconds(self._server)}
