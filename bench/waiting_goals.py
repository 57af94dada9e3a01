"""What 1,000 goals that wait for approval cost the goals that run.

Two workers have a Redis each, and one of these holds the waiting goals. They take turns at the same batch,
so that both meet the same noise. Exits with 1 if a waiting goal holds a thread or does not survive.
"""

import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import psutil

import goalq
from goalq.settings import Settings
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer

WAITING, THREADS = 1000, 8
ROUNDS, GOALS, STEPS = 10, 30, 10
IDLE_SECONDS = 5

_CHAIN = [{"id": f"s{n}", "tool": "nothing", "depends_on": [f"s{n - 1}"] if n else []} for n in range(STEPS)]
_all_threads = threading.Barrier(THREADS)


@goalq.tool(effect="read")
def nothing() -> None:
    """Return at once."""


@goalq.tool(effect="read")
def meet() -> None:
    """Return only when every thread of the worker is in here."""
    _all_threads.wait(30)


class Side:
    def __init__(self, client: goalq.Client, *pids: int) -> None:
        self.client, self.worker_pid = client, pids[0]
        self.rounds: list[list[float]] = []
        self._processes = [psutil.Process(pid) for pid in pids]

    def clocks(self) -> list[float]:
        """Seconds on the wall, of the worker's CPU and of Redis's."""
        return [time.monotonic(), *(sum(process.cpu_times()[:2]) for process in self._processes)]

    def since(self, before: list[float]) -> list[float]:
        return [now - then for now, then in zip(self.clocks(), before, strict=True)]

    def run(self, plan: list[dict[str, Any]], count: int) -> list[goalq.Goal]:
        handles = [self.client.submit("Run", plan=plan) for _ in range(count)]
        return [handle.wait(600) for handle in handles]

    def time_batch(self) -> None:
        before = self.clocks()
        assert all(goal.status == "completed" for goal in self.run(_CHAIN, GOALS))
        self.rounds.append([seconds * 1000 / (GOALS * STEPS) for seconds in self.since(before)])


@contextmanager
def open_side(folder: Path) -> Iterator[Side]:
    with (
        RedisServer(folder / "redis") as redis,
        Fleet(redis.url, folder, tools="bench.waiting_goals", forked=True) as fleet,
        goalq.Client(redis.url, settings=Settings()) as client,
    ):
        yield Side(client, fleet.start(THREADS).pid, redis.process.pid)


def compare(sides: dict[str, Side]) -> None:
    for side in sides.values():
        side.run(_CHAIN, GOALS)
    for turn in range(ROUNDS):
        for side in list(sides.values())[:: 1 if turn % 2 else -1]:
            side.time_batch()
    before = {name: side.clocks() for name, side in sides.items()}
    time.sleep(IDLE_SECONDS)
    print(f"Milliseconds a step, as the median (and range) of {ROUNDS} batches of {GOALS * STEPS} steps:")
    for name, side in sides.items():
        columns = zip(("wall", "worker CPU", "Redis CPU"), zip(*side.rounds, strict=True), strict=True)
        figures = ", ".join(
            f"{what} {median(ms):.2f} ({min(ms):.2f} to {max(ms):.2f})" for what, ms in columns
        )
        wall, *cpu = side.since(before[name])
        print(f"  {name}: {figures}; idle, both use {sum(cpu) / wall:.1%} of a core")


def main() -> int:
    with (
        tempfile.TemporaryDirectory() as folder,
        open_side(Path(folder, "empty")) as empty,
        open_side(Path(folder, "full")) as full,
    ):
        parked = full.run([{"id": "pay", "tool": "nothing", "approval": True}], WAITING)
        waiting = sum(goal.status == "waiting" for goal in parked)
        [meeting] = full.run([{"id": f"m{n}", "tool": "meet"} for n in range(THREADS)], 1)
        free = sum(step.status == "completed" for step in meeting.steps)
        print(f"{waiting} goals wait for approval, and {free} of {THREADS} threads ran steps at one moment.")
        compare({"none waiting": empty, f"{WAITING} waiting": full})
        handles = [full.client.handle(goal.id) for goal in parked]
        for handle in handles:
            handle.approve("pay")
        completed = sum(handle.wait(600).status == "completed" for handle in handles)
        print(f"Once approved, {completed} completed.")
    return int((waiting, free, completed) != (WAITING, THREADS, WAITING))


if __name__ == "__main__":
    sys.exit(main())
