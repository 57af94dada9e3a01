"""Holds the sleeps, signals and conditions of one completed goal against the ledger."""

from collections import Counter
from collections.abc import Iterator

import goalq
from bench.chaos.ledger import Ledger
from bench.chaos.waiting_goals import EARLY, NEVER, RACES, SURE, payload_for
from goalq.goal import StepReport
from goalq.transcript import Noted

SIGNAL_LOST = "signals lost, or waits cut short"
WOKE_TWICE = "steps that woke twice"
WRONG_BRANCH = "conditions that took the wrong branch"

Finding = tuple[str, str]


def wait_breaches(handle: goalq.Handle, ledger: Ledger) -> Iterator[Finding]:
    """Yield each broken rule, with what happened."""
    goal = handle.get()
    ends = Counter((event.step, event.type) for event in handle.events(timeout=60))
    for name in ("nap", EARLY, SURE, NEVER, *RACES, "export", "dispatch"):
        if (ends[name, "tool.returned"], ends[name, "step.completed"] + ends[name, "step.failed"]) != (1, 1):
            yield WOKE_TWICE, f"{name} did not end exactly once."
    for name in ("nap", EARLY, SURE, NEVER, *RACES):
        yield from _judge_wait(handle, goal.step(name), ledger)
    for name in (NEVER, *RACES):
        taken = f"{name}-came" if goal.step(name).status == "completed" else f"{name}-missed"
        sent = [line.step for line in ledger.of(goal.id, "effect") if line.step.startswith(f"{name}-")]
        if sent != [taken]:
            yield WRONG_BRANCH, f"{name} is {goal.step(name).status}, and {sent} had effects."


def _judge_wait(handle: goalq.Handle, step: StepReport, ledger: Ledger) -> Iterator[Finding]:
    notes = [entry for entry in handle.transcript(step.id) if isinstance(entry, Noted)]
    waits = [note.value for note in notes if note.name.startswith("wait:")]
    if len(waits) != 1 or sum(note.name.startswith("signal:") for note in notes) > 1:
        yield WOKE_TWICE, f"{step.id} has the notes {[note.name for note in notes]}."
    elif step.tool == "wait_for" and step.status == "completed":
        if step.result != payload_for(handle.id, step.id):
            yield SIGNAL_LOST, f"{step.id} got {step.result!r}."
    else:
        until = waits[0]["until"] / 1000
        if step.finished_at is None or step.finished_at.timestamp() < until:
            yield SIGNAL_LOST, f"{step.id} ended before its time."
        if any(line.at < until for line in ledger.of(handle.id, "signalled", step.id)):
            yield SIGNAL_LOST, f"{step.id} timed out, though its signal was sent in time."
