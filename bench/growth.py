"""Two costs that must not grow: the longest Lua script while large goals end and expire, and an item
of a `for_each` as its list gets longer. No model is called."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

import goalq
from goalq.plan import StoredStep
from goalq.settings import Settings
from goalq.store.jobs import maintenance
from goalq.store.jobs.lease import Lease, Offer
from goalq.store.jobs.plan_changes import PlanChange
from goalq.store.records import PLAN, step_job
from goalq_planner.strategies.children import with_parent
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer

LEASE_SECONDS = 60
CAP_SECONDS = 600


@goalq.tool(effect="read")
def invoices(count: int) -> dict:
    """A currency, and that many rows."""
    return {"currency": "EUR", "rows": [{"number": n, "note": "x" * 500} for n in range(count)]}


@goalq.tool(effect="read")
def convert(number: int, currency: str) -> str:
    """Do nothing with a row."""
    return currency


def for_each_plan(items: int) -> list[dict]:
    """Each item uses a part of the list's source besides its own row."""
    args = {"number": "${item.number}", "currency": "${src.currency}"}
    return [
        {"id": "src", "tool": "invoices", "args": {"count": items}},
        {"id": "each", "tool": "convert", "for_each": "${src.rows}", "args": args},
    ]


def bytes_read(server: RedisServer, action: Callable[[], object]) -> int:
    """How many bytes Redis sends while `action` runs."""
    before = server.client.info("stats")["total_net_output_bytes"]
    action()
    return server.client.info("stats")["total_net_output_bytes"] - before


def item_cost(server: RedisServer, client: goalq.Client, items: int) -> tuple[float, float]:
    """The seconds and the bytes read from Redis, for each item of a `for_each`."""

    def run() -> None:
        goal = client.submit("Convert", plan=for_each_plan(items)).wait(CAP_SECONDS)
        if goal.answer != ["EUR"] * items:
            raise RuntimeError(f"The goal is {goal.status}: {goal.error}")

    started = time.monotonic()
    size = bytes_read(server, run)
    return (time.monotonic() - started) / items, size / items


def planned_goal(client: goalq.Client, size: int, **fields: object) -> goalq.Handle:
    """A goal whose `size` steps are stored and ready, on a Redis that has no worker."""
    handle = client.submit("Wait", **fields)
    steps = [StoredStep(id=f"s{n}", tool="convert") for n in range(size)]
    _claimed(client, handle, PLAN).patch(PlanChange("plan", steps))
    return handle


def expanded_goal(client: goalq.Client, size: int) -> goalq.Handle:
    """A goal whose second step has added `size` children that use the first's result, as `for_each` does."""
    handle, parent = client.submit("Wait", queue=uuid4().hex), StoredStep(id="each", tool="convert")
    _claimed(client, handle, PLAN).patch(PlanChange("plan", [StoredStep(id="src", tool="convert"), parent]))
    _claimed(client, handle, step_job("src")).complete(None)
    children = [StoredStep(id=f"s{n}", tool="convert", depends_on=["src"]) for n in range(size)]
    _claimed(client, handle, step_job("each")).patch(PlanChange("expand", with_parent(parent, children, {})))
    return handle


def _claimed(client: goalq.Client, handle: goalq.Handle, job: str) -> Lease:
    lease = Lease(client.store, Offer(handle.id, job))
    lease.claim(LEASE_SECONDS, "nobody")
    return lease


def sweep_until_empty(client: goalq.Client) -> None:
    """Sweep as a worker does, until every goal has expired."""
    while client.list(limit=1).goals:
        maintenance.sweep(client.store, LEASE_SECONDS)


def _longest_ms(server: RedisServer, action: Callable[[], object]) -> float:
    """The longest command of `action`, by Redis's slow log."""
    server.client.slowlog_reset()
    action()
    # The reset is logged too, and takes as long as the log before it was.
    entries = [entry for entry in server.client.slowlog_get(-1) if entry["command"] != b"SLOWLOG RESET"]
    return max(entry["duration"] for entry in entries) / 1000


def _scripts(folder: Path, goals: int, steps: int) -> None:
    slow_log = ["--slowlog-log-slower-than", "100", "--slowlog-max-len", "200000", "--appendonly", "no"]
    settings = Settings(keep_seconds=0.001)
    with RedisServer(folder, *slow_log) as server, goalq.Client(server.url, settings=settings) as client:
        handles = []
        phases = {
            "storing their plans": lambda: handles.extend(planned_goal(client, steps) for _ in range(goals)),
            "adding as many children": lambda: handles.extend(expanded_goal(client, steps) for _ in range(5)),
            "cancelling them": lambda: [handle.cancel() for handle in handles],
            "their expiry": lambda: sweep_until_empty(client),
        }
        print(f"The longest script, with {goals} goals of {steps:,} steps:")
        for name, phase in phases.items():
            print(f"{_longest_ms(server, phase):9.1f} ms  {name}", flush=True)


def _items(folder: Path, sizes: list[int]) -> None:
    with RedisServer(folder) as server, local_goalq(invoices, convert, redis_url=server.url) as client:
        item_cost(server, client, 20)
        costs = [item_cost(server, client, size) for size in sizes]
    print("An item of a for_each:")
    for size, (seconds, size_read) in zip(sizes, costs, strict=True):
        print(f"{1000 * seconds:9.2f} ms  {size_read:8,.0f} bytes  with {size:,} items")
    print(f"{costs[1][0] / costs[0][0]:9.2f}     {costs[1][1] / costs[0][1]:8.2f}        the ratio")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.growth", description=__doc__)
    parser.add_argument("--goals", type=int, default=200)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument(
        "--items", type=int, nargs=2, default=[500, 4990], help="a plan has at most 5,000 steps"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="goalq-growth-") as folder:
        _scripts(Path(folder, "scripts"), given.goals, given.steps)
        _items(Path(folder, "items"), given.items)


if __name__ == "__main__":
    main()
