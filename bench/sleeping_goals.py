"""What sleeping goals cost, and how promptly a signal or a time wakes a step among them.

    python -m bench.sleeping_goals [--goals 100000]

Exits with 1 if a figure misses its target.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

import psutil

import goalq
from bench.waiting_goals import THREADS, Side, open_side
from goalq import redis_keys
from tests.support.waiting import until

MONTH_SECONDS = 30 * 24 * 3600
BATCH = 500
MOST_BYTES, MOST_SIGNAL_MS, MOST_LATE_MS, MOST_IDLE_PERCENT = 5000, 20, 1000, 1


class Figure(NamedTuple):
    text: str
    met: bool


def put_to_sleep(client: goalq.Client, count: int) -> None:
    """Submit goals that sleep for a month, and return once all of them do."""
    plan = [{"id": "nap", "tool": "sleep", "args": {"seconds": MONTH_SECONDS}}]
    redis, later = client.store.redis, (time.time() + MONTH_SECONDS / 2) * 1000

    def asleep() -> int:
        return int(redis.zcount(redis_keys.key("timers"), later, "+inf"))

    before = asleep()
    for number in range(1, count + 1):
        client.submit("Remind the customer in a month", plan=plan)
        if number % BATCH == 0:
            until(lambda least=before + number - BATCH: asleep() >= least, "the worker to catch up", 600)
    until(lambda: asleep() == before + count, "every goal to sleep", 600)


def stored_bytes(client: goalq.Client) -> int:
    """Redis's memory, less its buffers for clients and for the append-only file."""
    memory = client.store.redis.info("memory")
    return int(memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"])


def memory(client: goalq.Client, count: int) -> Figure:
    put_to_sleep(client, 1)  # Loads the scripts.
    before = stored_bytes(client)
    put_to_sleep(client, count)
    each = (stored_bytes(client) - before) / count
    return Figure(f"{count:,} goals sleep, in {each:,.0f} bytes of Redis each.", each < MOST_BYTES)


def threads(empty: Side, full: Side) -> Figure:
    meeting = [{"id": f"m{number}", "tool": "meet"} for number in range(THREADS)]
    goals = [side.run(meeting, 1)[0] for side in (empty, full)]
    free = sum(step.status == "completed" for step in goals[1].steps)
    counts = [psutil.Process(side.worker_pid).num_threads() for side in (empty, full)]
    text = f"{free} of {THREADS} pool threads ran steps at one moment. The worker has {counts[1]} threads"
    return Figure(f"{text}, and one with no sleeping goals has {counts[0]}.", free == THREADS)


def idle_cpu(empty: Side, full: Side, seconds: float) -> Figure:
    before = [side.clocks() for side in (empty, full)]
    time.sleep(seconds)
    spent = [side.since(clocks) for side, clocks in zip((empty, full), before, strict=True)]
    without, among = (100 * sum(cpu) / wall for wall, *cpu in spent)
    text = f"Idle for {seconds:g} s, the worker and Redis use {among:.2f}% of a core"
    return Figure(f"{text}, and {without:.2f}% with no sleeping goals.", among - without < MOST_IDLE_PERCENT)


def signal_delay(client: goalq.Client, samples: int) -> Figure:
    """From just before `client.signal` to the step's completion. Redis shares this machine's clock."""
    delays = []
    for number in range(samples):
        handle = _submit(client, "wait_for", signal=f"bench:{number}")
        until(lambda handle=handle: any(step.waits_for for step in handle.get().steps), "the step to wait")
        sent = datetime.now(UTC)
        client.signal(f"bench:{number}", number)
        delays.append(_milliseconds_after(sent, handle))
    return _delays("A signal completes its step in", delays, median, MOST_SIGNAL_MS)


def sleep_delay(client: goalq.Client, samples: int) -> Figure:
    ends = [datetime.now(UTC) + timedelta(seconds=3 + 0.037 * number) for number in range(samples)]
    handles = [_submit(client, "sleep", until=end.isoformat()) for end in ends]
    delays = [_milliseconds_after(end, handle) for end, handle in zip(ends, handles, strict=True)]
    return _delays("A sleep completes after its time by", delays, max, MOST_LATE_MS)


def _submit(client: goalq.Client, tool: str, **args: Any) -> goalq.Handle:
    return client.submit("Wait", plan=[{"id": "wait", "tool": tool, "args": args}])


def _milliseconds_after(start: datetime, handle: goalq.Handle) -> float:
    step = handle.wait(600).step("wait")
    assert step.status == "completed" and step.finished_at, step
    return (step.finished_at - start).total_seconds() * 1000


def _delays(what: str, delays: list[float], judged: Callable[[list[float]], float], most: float) -> Figure:
    p95 = quantiles(delays, n=20, method="inclusive")[-1]
    spread = f"95th percentile {p95:.1f}, most {max(delays):.1f}, of {len(delays)}"
    return Figure(f"{what} a median of {median(delays):.1f} ms ({spread}).", judged(delays) <= most)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--goals", type=int, default=100_000)
    parser.add_argument("--samples", type=int, default=200, help="signals, and as many sleeps, to time")
    parser.add_argument("--idle-seconds", type=float, default=30)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        open_side(Path(folder, "empty")) as empty,
        open_side(Path(folder, "full")) as full,
    ):
        measures = [
            lambda: memory(full.client, args.goals),
            lambda: threads(empty, full),
            lambda: idle_cpu(empty, full, args.idle_seconds),
            lambda: signal_delay(full.client, args.samples),
            lambda: sleep_delay(full.client, args.samples),
        ]
        missed = 0
        for measure in measures:
            figure = measure()
            print(figure.text, "" if figure.met else "MISSED", flush=True)
            missed += not figure.met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
