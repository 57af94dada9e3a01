"""Power cuts under the embedded Redis's settings: all processes die, and the file loses what was not synced.

The simulated disk is the worst that could be. It keeps the submissions and what a worker has synced, and
nothing of Redis's own sync of each second.
"""

import random
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import goalq
from bench.chaos import capped, ledger, mutants, tools
from bench.chaos.audit import CRASHES_TO_BLAME, LOST, TWICE, UNAPPROVED, Breach
from bench.chaos.ledger import Ledger
from bench.chaos.run import CALL_SECONDS, STUCK_SECONDS, THREADS, WORKERS, Findings
from bench.chaos.scene import LEASE_SECONDS
from goalq.embedded.paths import data_folder, socket_path
from goalq.embedded.redis_server import OPTIONS
from goalq.settings import Settings
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer

GOALS_A_CUT = 6
PLAN = [
    {"id": "first", "tool": "send", "args": {"topic": "first"}},
    {"id": "beside", "tool": "send", "args": {"topic": "beside"}},
    {"id": "paid", "tool": "pay", "args": {"topic": "paid"}, "depends_on": ["first"]},
    {"id": "last", "tool": "send", "args": {"topic": "last"}, "depends_on": ["paid", "beside"]},
]
RACE = [
    {"id": f"spend{number}", "tool": capped.spend.name, "args": {"topic": str(number)}, "optional": True}
    for number in range(capped.RACERS)
]
"""Writes beside the plan's, which race for a total that a policy caps."""


def run_power_cuts(cuts: int, folder: Path, seed: int, mutant: str = "") -> Findings:
    """Cut the power that many times while goals write, let them end, and count each step's effects."""
    if mutant:
        mutants.check(mutant)
    data, book, rng = data_folder(folder), Ledger(folder / "ledger.jsonl"), random.Random(seed)
    options = {name: OPTIONS[name] for name in ("appendonly", "appendfsync")}
    options |= {"unixsocket": str(socket_path(data)), "auto-aof-rewrite-percentage": "0"}
    url = f"unix://{quote(options['unixsocket'])}"
    env = {ledger.FILE_VARIABLE: book.path, tools.PACE_VARIABLE: CALL_SECONDS, mutants.VARIABLE: mutant}
    env |= {
        "GOALQ_LEASE_SECONDS": LEASE_SECONDS,
        "GOALQ_TOOLS": f"{tools.__name__},{capped.__name__},bench.chaos.sync_log",
    }
    with (
        RedisServer(
            data, *(word for name, value in options.items() for word in (f"--{name}", value))
        ) as redis,
        goalq.Client(url, settings=Settings()) as client,
        Fleet(url, folder / "workers", env, forked=True) as fleet,
    ):
        handles: list[goalq.Handle] = []
        for _ in range(cuts):
            handles += [
                client.submit("Pay and tell", plan=[*PLAN, *RACE], max_replans=0) for _ in range(GOALS_A_CUT)
            ]
            [file] = (path for path in data.rglob("*.aof") if "base" not in path.name)
            submitted, enough = file.stat().st_size, book.counts["effect"] + rng.randint(3, 4 * GOALS_A_CUT)
            _work(fleet, handles, book, enough)
            for process in (*fleet.workers, redis):
                process.kill()
            book.write("power_cut")
            book.catch_up()
            with file.open("r+b") as opened:
                opened.truncate(max([submitted, *(int(line.key) for line in book.of("", "synced"))]))
            redis.start()
        _work(fleet, handles, book, None)
        return _audit(handles, book)


def _work(fleet: Fleet, handles: list[goalq.Handle], book: Ledger, effects: int | None) -> None:
    """Start workers, and decide as a person would until there are that many effects or all goals end."""
    for worker in [fleet.start(THREADS, wait=False) for _ in range(WORKERS)]:
        worker.wait_until_ready()
    unended, deadline = handles, time.monotonic() + STUCK_SECONDS
    while unended and time.monotonic() < deadline and (effects is None or book.counts["effect"] < effects):
        time.sleep(0.02)
        goals = {handle: handle.get() for handle in unended}
        unended = [handle for handle, goal in goals.items() if not goal.ended]
        book.catch_up()
        for handle, pending in [(one, each) for one in unended for each in goals[one].waiting]:
            done = pending.kind == "unknown_outcome" and book.of(handle.id, "effect", pending.step)
            book.write("found_done" if done else "approved", goal=handle.id, step=pending.step or "")
            handle.approve(pending.id, **({"result": done[0].receipt} if done else {}))


def _cuts_met(handle: goalq.Handle, step: str, book: Ledger) -> int:
    """Count the cuts that came while a worker held the step, whether or not its tool had started."""
    changes = [event for event in handle.events() if event.step == step and event.type.startswith("step.")]
    held = [pair for pair in pairwise(changes) if pair[0].type == "step.in_progress"]
    cuts = [line.at for line in book.of("", "power_cut")]
    return sum(any(start.at.timestamp() < cut < end.at.timestamp() for cut in cuts) for start, end in held)


def _audit(handles: list[goalq.Handle], book: Ledger) -> Findings:
    book.catch_up()
    findings = Findings(counts=book.counts + Counter(goals=len(handles)))
    for handle in handles:
        goal = handle.get()
        effects = Counter(line.step for line in book.of(goal.id, "effect"))
        found = [(TWICE, f"{step} had its effect {n} times.") for step, n in effects.items() if n > 1]
        # Three cuts while one step runs fail it by design.
        lost = [step.id for step in goal.steps if step.error_code == "worker_lost"]
        blamed = bool(lost) and all(_cuts_met(handle, step, book) >= CRASHES_TO_BLAME for step in lost)
        findings.counts["blamed"] += blamed
        if not blamed and (goal.status != "completed" or any(not effects[str(step["id"])] for step in PLAN)):
            found.append((LOST, f"it is {goal.status}, with the effects of {sorted(effects)}."))
        if effects["paid"] and not book.of(goal.id, "approved", "paid"):
            found.append((UNAPPROVED, "it paid."))
        found += capped.cap_breaches(goal, book, blamed=blamed)
        findings.breaches += [Breach(rule, f"Goal {goal.id}: {what}") for rule, what in found]
    return findings
