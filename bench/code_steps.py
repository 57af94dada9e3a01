"""What a code step costs beside an empty tool step, and how its time and memory grow with a table's rows.

python -m bench.code_steps [--steps N] [--rounds N] [--rows N ...]
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import psutil

from bench import step_cost
from goalq import Client
from goalq.settings import Settings
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer

TARGET_RATIO = 1.5
"""For a code step beside a tool step, and for the cost of a row in one table beside the next smaller."""
CAP_SECONDS = 120
TOTALS = """totals = {}
for row in read_table(name="rows.csv"):
    totals[row["region"]] = totals.get(row["region"], 0) + row["amount"]
sum(totals.values())"""


def timed(client: Client, plan: list[dict], answer: object, **fields: object) -> float:
    """Return the seconds from a goal's submission to its end."""
    start = time.perf_counter()
    goal = client.submit("Compute", plan=plan, **fields).wait(CAP_SECONDS)
    if goal.status != "completed" or goal.answer != answer:
        raise RuntimeError(f"A goal is {goal.status}, with {goal.answer!r} for {answer!r}: {goal.error}")
    return time.perf_counter() - start


def step_times(client: Client, steps: int, rounds: int) -> dict[str, float]:
    """Time chains of each kind in turns. Code is checked once, and only a program has its types checked."""
    times, chain = defaultdict(list), step_cost.chain(steps)
    for number in range(rounds + 1):
        code = [step | {"tool": None, "code": "sum(n * n for n in range(10))"} for step in chain]
        new = [step | {"code": f"{step['code']}  # {number} {step['id']}"} for step in code]
        checked = [step | {"code": f"total = {step['code']}\ntotal"} for step in new]
        for kind, plan in {"tool": chain, "code": code, "new formula": new, "new program": checked}.items():
            times[kind].append(timed(client, plan, None if kind == "tool" else 285) / steps)
    return {kind: statistics.median(each[1:]) for kind, each in times.items()}


def total(client: Client, rows: int) -> float:
    lines = "".join(f"A{n:07},Region {n % 7},{n}.25,2031-02-{n % 28 + 1:02}\n" for n in range(rows))
    files, cents = {"rows.csv": f"id,region,amount,day\n{lines}".encode()}, 50 * rows * (rows - 1) + 25 * rows
    plan = [{"id": "total", "code": TOTALS, "tools": ["read_table"]}]
    return timed(client, plan, f"{cents // 100}.{cents % 100:02}", files=files)


def peak_megabytes(pid: int) -> float:
    """Add up the peaks of a worker and its interpreters."""
    family = [pid, *(child.pid for child in psutil.Process(pid).children())]
    statuses = (Path(f"/proc/{each}/status").read_text() for each in family)
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1000


def growth(client: Client, fleet: Fleet, rows: int, rounds: int) -> tuple[float, float]:
    """Return the seconds and the added megabytes for one table, on a new worker."""
    worker = fleet.start(4, forked=False)
    total(client, 10)
    before = peak_megabytes(worker.pid)
    seconds = [total(client, rows)]
    megabytes = peak_megabytes(worker.pid) - before
    seconds += [total(client, rows) for _ in range(min(rounds, 3) - 1)]
    worker.terminate()
    worker.wait()
    return statistics.median(seconds), megabytes


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m bench.code_steps", description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 30_000, 100_000])
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        Fleet(redis.url, Path(folder, "fleet"), tools=step_cost.__file__) as fleet,
        Client(redis.url, settings=Settings()) as client,
    ):
        costs = {rows: growth(client, fleet, rows, args.rounds) for rows in args.rows}
        fleet.start(16, forked=False)
        times = step_times(client, args.steps, args.rounds)
    for kind, seconds in times.items():
        print(f"A {kind} step: {1000 * seconds:.2f} ms, {seconds / times['tool']:.2f} times a tool step.")
    for rows, (seconds, megabytes) in costs.items():
        each = f"{1e6 * seconds / rows:.0f} µs and {1000 * megabytes / rows:.2f} kB a row"
        print(f"{rows:,} rows: {seconds:.2f} s and {megabytes:.0f} MB more; {each}.")
    print(
        f"The target is at most {TARGET_RATIO} times, for a code step and for a row of the next larger table."
    )
    per_row = ([cost / rows for cost in both] for rows, both in costs.items())
    in_line = all(b <= a * TARGET_RATIO for pair in pairwise(per_row) for a, b in zip(*pair, strict=True))
    return in_line and max(times["code"], times["new formula"]) <= times["tool"] * TARGET_RATIO


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
