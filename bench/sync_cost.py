"""The price of having a write's record on disk before it starts: a chain's pace, and a fan-out's."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import goalq
from goalq.embedded.redis_server import shared_server
from goalq.store.disk import find_disk
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer

CAP_SECONDS = 600
# The server, its appendfsync if it is not the embedded one, and GOALQ_SYNC_WRITES.
SETUPS = {
    "embedded, not synced": (None, False),
    "embedded": (None, True),
    "appendfsync everysec, not synced": ("everysec", False),
    "appendfsync always": ("always", True),
    "appendfsync everysec, with WAITAOF": ("everysec", True),
}


@goalq.tool
def write(number: int) -> None:
    """Count as a write, and do nothing."""


@goalq.tool(effect="read")
def read(number: int) -> None:
    """Do nothing."""


def _plan(tool: str, steps: int, chained: bool) -> list[dict]:
    return [
        {
            "id": f"s{n}",
            "tool": tool,
            "args": {"number": n},
            "depends_on": [f"s{n - 1}"] * (chained and n > 0),
        }
        for n in range(steps)
    ]


@contextmanager
def _server(folder: Path, appendfsync: str | None) -> Iterator[str | None]:
    if appendfsync is None:
        with shared_server(folder) as url:
            yield url
    else:
        with RedisServer(folder, "--appendfsync", appendfsync) as server:
            yield server.url


def _ms_a_step(client: goalq.Client, plan: list[dict], runs: int) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        if (goal := client.submit("Do nothing", plan=plan).wait(CAP_SECONDS)).status != "completed":
            raise RuntimeError(f"A goal is {goal.status}: {goal.error}")
        times.append((time.perf_counter() - started) * 1000 / len(plan))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sync_cost", description=__doc__)
    parser.add_argument("--steps", type=int, default=50, help="in a chain; a fan-out has four times as many")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="on the disk to measure; /tmp may be in memory")
    given = parser.parse_args()
    plans = {
        "chain of writes": _plan("write", given.steps, True),
        "fan-out of writes": _plan("write", 4 * given.steps, False),
        "chain of reads": _plan("read", given.steps, True),
    }
    print(f"{'Median ms for each step':36}", *(f"{name:>18}" for name in plans))
    for name, (appendfsync, sync_writes) in SETUPS.items():
        with (
            tempfile.TemporaryDirectory(prefix="goalq-sync-", dir=given.folder) as folder,
            _server(Path(folder).resolve(), appendfsync) as url,
            local_goalq(write, read, redis_url=url, concurrency=16, sync_writes=sync_writes) as client,
        ):
            if "WAITAOF" in name and find_disk(client.store).sync is None:
                print(f"{name:36} needs Redis 7.2 or later")
                continue
            _ms_a_step(client, _plan("read", 3, True), 1)
            print(f"{name:36}", *(f"{_ms_a_step(client, plan, given.runs):18.2f}" for plan in plans.values()))


if __name__ == "__main__":
    main()
