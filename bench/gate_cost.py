"""What the gate adds to a write that it allows: its share of a step's time, in chains of writes.

The rules are timed where they run, inside the worker, and the disk is not waited for.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import goalq
from goalq.tools.policy import Policy
from goalq_workers.job.tool_calls import tool_call
from goalq_workers.job.tool_calls.gate.passage import judge
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer

CAP_SECONDS = 600


@goalq.tool
def pay(amount: int) -> None:
    """Count as a write, and do nothing."""


@goalq.policy
def one_amount(call: Any) -> Any:
    return goalq.deny("Too much") if call.args["amount"] > 10**6 else None


@goalq.policy
def total(call: Any) -> Any:
    return goalq.deny("Too much") if sum(each.args["amount"] for each in call.effects) > 10**9 else None


SETUPS: dict[str, list[Policy]] = {
    "no policy": [],
    "a policy on the arguments": [one_amount],
    "a policy on call.effects": [total],
}


def measure(client: goalq.Client, steps: int) -> tuple[float, float]:
    """Return the milliseconds of one step, and of the gate in it."""
    plan = [
        {"id": f"s{n}", "tool": "pay", "args": {"amount": n}, "depends_on": [f"s{n - 1}"] * (n > 0)}
        for n in range(steps)
    ]
    in_gate: list[float] = []
    reached: list[float] = []

    def timed(*args: Any) -> Any:
        reached.append(time.perf_counter())
        clearance = judge(*args)
        in_gate.append(time.perf_counter() - reached[-1])
        return clearance

    with patch.object(tool_call, "judge", timed):
        goal = client.submit("Do nothing", plan=plan).wait(CAP_SECONDS)
    if goal.status != "completed" or len(reached) != steps:
        raise RuntimeError(f"A goal is {goal.status} after {len(reached)} writes: {goal.error}")
    return (reached[-1] - reached[0]) * 1000 / (steps - 1), statistics.mean(in_gate[:-1]) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gate_cost", description=__doc__)
    parser.add_argument("--steps", type=int, default=10, help="in a chain")
    parser.add_argument("--runs", type=int, default=50)
    given = parser.parse_args()
    print(f"{'Medians':28}{'step, ms':>10}{'gate, ms':>10}{'added':>8}")
    for name, policies in SETUPS.items():
        with (
            tempfile.TemporaryDirectory(prefix="goalq-gate-") as folder,
            RedisServer(Path(folder), "--appendfsync", "no") as server,
            local_goalq(pay, *policies, redis_url=server.url, sync_writes=False) as client,
        ):
            runs = [measure(client, given.steps) for _ in range(given.runs + 1)][1:]
        step, gate = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:28}{step:10.2f}{gate:10.3f}{gate / (step - gate):8.1%}")


if __name__ == "__main__":
    main()
