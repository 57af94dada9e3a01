"""Real workflow graphs on two worker processes: every step once, and after all that it depends on.

    python -m bench.public_graphs DATA_DIR

DATA_DIR holds wfinstances.jsonl, which has scientific workflows from WfCommons. Each graph's measured
times are scaled so that its longest step takes 50 ms. The verdicts come from the tool's own ledger.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bench import timed_step
from bench.timed_step import Call, read_ledger, step
from goalq import Client
from goalq.settings import Settings
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer

LONGEST_SECONDS = 0.05
THREADS = 16
# Run level by level, d would wait for a.
UNEVEN = [step("a", 2), step("b", 0.1), step("c", 0.1, ["a", "b"]), step("d", 2, ["b"])]

Steps = Sequence[dict[str, Any]]


def scaled(steps: Steps) -> Steps:
    scale = LONGEST_SECONDS / (max(given["seconds"] for given in steps) or 1)
    return [step(given["id"], given["seconds"] * scale, given["depends_on"]) for given in steps]


def faults(steps: Steps, calls: Sequence[Call]) -> Iterator[str]:
    counts, ran = Counter(call.step for call in calls), {call.step: call for call in calls}
    for given in steps:
        if counts[name := given["id"]] != 1:
            yield f"{name} ran {counts[name]} times"
            continue
        for need in given["depends_on"]:
            if need not in ran or ran[name].start < ran[need].end:
                yield f"{name} started before {need} had ended"


def graphs_hold(client: Client, fleet: Fleet, source: Path) -> bool:
    rows = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    started = time.monotonic()
    handles = [client.submit(row["goal"], plan={"steps": scaled(row["steps"])}) for row in rows]
    goals = [handle.wait(600) for handle in handles]
    seconds, ledger, sound = time.monotonic() - started, read_ledger(fleet.folder), 0
    for row, goal in zip(rows, goals, strict=True):
        found = [*faults(row["steps"], [call for call in ledger if call.goal == goal.id])]
        if found or goal.status != "completed":
            print(f"  {row['id']} is {goal.status}: {'; '.join(found[:3])}")
        else:
            sound += 1
    shares = [sum(call.worker == worker.pid for call in ledger) for worker in fleet.workers]
    split = sum(len({call.worker for call in ledger if call.goal == goal.id}) > 1 for goal in goals)
    print(f"{sound} of {len(rows)} graphs completed with every step once and in order, in {seconds:.1f} s.")
    print(f"The workers ran {shares[0]:,} and {shares[1]:,} steps, and shared {split} of the graphs.")
    return 0 < sound == len(rows) and all(shares)


def uneven_graph_holds(client: Client, fleet: Fleet) -> bool:
    goal = client.submit("An uneven graph", plan={"steps": UNEVEN}).wait(60)
    calls = [call for call in read_ledger(fleet.folder) if call.goal == goal.id]
    ran, zero = {call.step: call for call in calls}, min(call.start for call in calls)
    print(
        ", ".join(f"{name} ran {ran[name].start - zero:.2f}-{ran[name].end - zero:.2f} s" for name in "abcd")
    )
    return not [*faults(UNEVEN, calls)] and ran["d"].start < ran["a"].end


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_dir", type=Path)
    source = parser.parse_args().data_dir / "wfinstances.jsonl"
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        Fleet(redis.url, Path(folder, "fleet"), tools=timed_step.__file__) as fleet,
        Client(redis.url, settings=Settings()) as client,
    ):
        for worker in [fleet.start(THREADS, wait=False) for _ in range(2)]:
            worker.wait_until_ready()
        return 0 if all([graphs_hold(client, fleet, source), uneven_graph_holds(client, fleet)]) else 1


if __name__ == "__main__":
    sys.exit(main())
