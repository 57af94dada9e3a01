"""What one step costs Redis, in commands, round trips and bytes. Load hardly changes these."""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import goalq
from goalq import redis_keys
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer

CAP_SECONDS = 600


@goalq.tool(effect="read")
def nothing() -> None:
    """Do nothing."""


def chain(length: int) -> list[dict]:
    """Steps that each wait for the one before."""
    return [{"id": f"s{n}", "tool": "nothing", "depends_on": [f"s{n - 1}"] * (n > 0)} for n in range(length)]


def fan_out(width: int) -> list[dict]:
    """One step, the rest but one after it, and a last step after those."""
    branches = [{"id": f"s{n}", "tool": "nothing", "depends_on": ["first"]} for n in range(width - 2)]
    last = {"id": "last", "tool": "nothing", "depends_on": [branch["id"] for branch in branches]}
    return [{"id": "first", "tool": "nothing"}, *branches, last]


def _totals(server: RedisServer) -> Counter[str]:
    info = server.client.info("all")
    return Counter(
        {
            "commands": info["total_commands_processed"],
            "scripts": sum(info.get(f"cmdstat_{name}", {}).get("calls", 0) for name in ("eval", "evalsha")),
            "reads from sockets": info["total_reads_processed"],
            "bytes sent to Redis": info["total_net_input_bytes"],
            "bytes sent by Redis": info["total_net_output_bytes"],
            "bytes appended to disk": info["aof_current_size"],
        }
    )


def step_cost(server: RedisServer, client: goalq.Client, plan: list[dict], goals: int) -> dict[str, float]:
    """Each count for a step, with its share of the goal's submission, plan and answer."""
    completed, before = redis_keys.listed(client.tenant, "completed"), _totals(server)
    total, deadline = server.client.zcard(completed) + goals, time.monotonic() + CAP_SECONDS
    handles = [client.submit("Do nothing", plan=plan) for _ in range(goals)]
    # Waiting on a handle would read its goal at every event.
    while server.client.zcard(completed) < total and time.monotonic() < deadline:
        time.sleep(0.1)
    used = _totals(server) - before
    if failed := [goal for goal in (handle.get() for handle in handles) if goal.status != "completed"]:
        raise RuntimeError(f"A goal is {failed[0].status}: {failed[0].error}")
    return {name: count / (goals * len(plan)) for name, count in used.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.step_cost", description=__doc__)
    parser.add_argument("--goals", type=int, default=50)
    goals = parser.parse_args().goals
    shapes = {"a chain of 10": (chain(10), goals), "a fan-out of 100": (fan_out(100), max(goals // 10, 1))}
    with (
        tempfile.TemporaryDirectory(prefix="goalq-step-cost-") as folder,
        RedisServer(Path(folder), "--auto-aof-rewrite-percentage", "0") as server,
        local_goalq(nothing, redis_url=server.url) as client,
    ):
        step_cost(server, client, chain(10), 2)
        for name, (plan, count) in shapes.items():
            print(f"A step in {name}:")
            for what, amount in step_cost(server, client, plan, count).items():
                print(f"{amount:9,.1f}  {what}")


if __name__ == "__main__":
    main()
