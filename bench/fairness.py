"""How soon one tenant's one-step goal starts while another tenant has 5,000 goals queued.

    python -m bench.fairness

Each wait is read from the tool's own ledger. It runs from the first end of any call after the submission
began, which is when a thread came free, to the start of the goal's own call. With 2 threads and steps of
2 s, a goal that missed its turn would wait for the next; with 16 and 50 ms, the worker is at its busiest.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench import timed_step
from bench.timed_step import read_ledger, step
from goalq import Client
from goalq.settings import Settings
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

QUEUED = 5000
TRIES = 20
TARGET_SECONDS = 1


def flood(client: Client, goals: int, seconds: float) -> None:
    for _ in range(goals):
        client.submit("One of many", plan={"steps": [step("bulk", seconds)]})


def one_wait(client: Client, folder: Path) -> float:
    """Waits for two more calls to end first, so that the threads are back at the backlog."""
    before = len(read_ledger(folder))
    until(lambda: len(read_ledger(folder)) >= before + 2, "the backlog to move")
    submitted = time.monotonic()
    goal = client.submit("The only one", plan={"steps": [step("lone", 0)]}).wait(120)
    ledger = read_ledger(folder)
    [own] = [call for call in ledger if call.goal == goal.id]
    # If no call ended in between, a thread was free already.
    return own.start - min((c.end for c in ledger if submitted < c.end < own.start), default=submitted)


def holds(threads: int, seconds: float) -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        Fleet(redis.url, Path(folder, "fleet"), tools=timed_step.__file__) as fleet,
        Client(redis.url, tenant="large", settings=Settings()) as large,
    ):
        # With spares, so that 5,000 are still queued at the last try.
        flood(large, total := QUEUED + (200 if seconds > 1 else 3000), seconds)
        fleet.start(threads)
        waits = [one_wait(large.for_tenant("small"), fleet.folder) for _ in range(TRIES)]
        left = total - threads - sum(call.step == "bulk" for call in read_ledger(fleet.folder))
    print(
        f"{threads} threads, steps of {seconds:g} s, at least {left:,} goals queued: {TRIES} goals started "
        f"{statistics.median(waits) * 1000:.0f} ms (median) and at most {max(waits) * 1000:.0f} ms "
        "after a thread came free."
    )
    return left >= QUEUED and max(waits) < TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(0 if all([holds(2, 2), holds(16, 0.05)]) else 1)
