"""Tracks the goals whose root span is not yet written, since no one worker sees a whole goal."""

from dataclasses import dataclass

from goalq.store.records import GoalRecord
from goalq.store.store import Store


@dataclass(frozen=True)
class EndedRun:
    """A run of a goal that has ended and needs its root span."""

    goal: GoalRecord
    run: int
    """0, or how many times the goal had ended before and was retried."""
    since: float


def open_run(store: Store, goal_id: str) -> int:
    """Record that the goal needs a root span, and return the number of its current run."""
    return int(store.run("trace_open", {"goal": goal_id}).fields.get("run", 0))


def close_runs(
    store: Store, goal_id: str | None = None, unchecked_seconds: float = 0
) -> tuple[list[EndedRun], bool]:
    """The runs that have ended, each given to one caller, and whether more goals are due a check."""
    reply = store.run("trace_close", {"goal": goal_id, "unchecked_ms": unchecked_seconds * 1000})
    pairs = zip(reply.data, reply.fields.get("runs", ()), strict=True)
    ended = [EndedRun(GoalRecord.model_validate_json(state), **run) for state, run in pairs]
    return ended, reply.fields["more"]
