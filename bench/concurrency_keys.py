"""What goals that wait for one key cost the others, and what a hand-over of the key costs.

    python -m bench.concurrency_keys [WAITING]

The delay runs from the submission of a goal with another key to the start of its call, less the median with
no goal waiting. It is taken while the key is held, and while a worker works through its queue. A hand-over
is the cancellation of the key's holder, in Redis's own count of the time spent in scripts.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench import timed_step
from bench.timed_step import read_ledger, step
from goalq import Client, Handle
from goalq.settings import Settings
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

FEW, TRIES = 100, 50
TARGET_SECONDS, TARGET_RATIO = 0.1, 1.25


def join(client: Client, key: str, count: int = 1, queue: str = "goalq") -> list[Handle]:
    plan = {"steps": [step(key, 0)]}
    return [client.submit("Keyed", plan=plan, concurrency_key=key, queue=queue) for _ in range(count)]


def starts(client: Client, folder: Path) -> list[float]:
    waits = []
    for _ in range(TRIES):
        submitted = time.monotonic()
        goal = join(client, "other")[0].wait(120)
        waits += [call.start - submitted for call in read_ledger(folder) if call.goal == goal.id]
    return waits


def hand_over(client: Client, queue: list[Handle]) -> float:
    """The microseconds that Redis spends on ending the holder and starting the next goal."""

    def spent() -> int:
        return int(client.store.redis.info("commandstats")["cmdstat_evalsha"]["usec"])

    before = spent()
    queue.pop(0).cancel()
    cost = spent() - before
    assert queue[0].get().waits_for_goal is None
    return cost


def main(waiting: int) -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        Fleet(redis.url, Path(folder, "fleet"), tools=timed_step.__file__) as fleet,
        Client(redis.url, settings=Settings()) as client,
    ):
        # No worker serves the queue `nobody`, so a goal there holds its key until it is cancelled.
        short = join(client, "short", FEW + TRIES, "nobody")
        long = join(client, "long", waiting + TRIES, "nobody")
        costs = [(hand_over(client, short), hand_over(client, long)) for _ in range(TRIES)]
        few, many = map(statistics.median, zip(*costs, strict=True))
        print(f"A hand-over takes {few:.0f} µs with {FEW} waiting, and {many:.0f} µs with {waiting:,}.")

        redis.client.flushall()
        fleet.start(16)
        starts(client, fleet.folder)  # Warms the worker up.
        alone = statistics.median(starts(client, fleet.folder))
        [holder], queue = join(client, "busy", queue="nobody"), join(client, "busy", waiting)
        delays = {"is held": starts(client, fleet.folder)}
        holder.cancel()
        until(lambda: queue[0].get().ended, "the queue to move")
        delays["passes from goal to goal"] = starts(client, fleet.folder)
        still_waiting = not queue[-1].get().ended
    print(f"With none waiting, another key's goal starts after {alone * 1000:.0f} ms (median of {TRIES}).")
    for state, waits in delays.items():
        middle, worst = (1000 * (pick(waits) - alone) for pick in (statistics.median, max))
        print(
            f"With {waiting:,} behind a key that {state}: {middle:+.0f} ms (median), {worst:+.0f} ms at most."
        )
    latest = max(map(max, delays.values())) - alone
    return still_waiting and latest <= TARGET_SECONDS and many <= few * TARGET_RATIO


if __name__ == "__main__":
    sys.exit(0 if main(int(sys.argv[1]) if sys.argv[1:] else 10_000) else 1)
