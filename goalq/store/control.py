"""What a person can do to a goal. Each function returns the work that it made ready."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import uuid4

from goalq.errors import Conflict, NotFound
from goalq.plan.state import PlanState
from goalq.store import queries
from goalq.store.lease import encode
from goalq.store.plan_changes import PlanChange, raise_if_refused
from goalq.store.records import WaitRecord, Window, step_of
from goalq.store.store import Store
from goalq.transcript import Decided


def cancel(store: Store, goal_id: str, reason: str) -> list[Window]:
    """End the goal. A large one takes a script for each slice of its steps."""
    windows: list[Window] = []
    while True:
        reply = store.run("cancel", {"goal": goal_id, "reason": reason})
        if reply.refused:
            raise Conflict(f"Goal {goal_id} cannot be cancelled: it has already {reply.detail or 'expired'}.")
        windows += reply.windows
        if not reply.fields.get("again"):
            return windows


def decide(store: Store, goal_id: str, wait: WaitRecord, decision: Decided) -> list[Window]:
    args = {"goal": goal_id, "job": wait.job, "entry": wait.id, "request": uuid4().hex}
    reply = store.run("decide", args, encode(decision))
    if reply.refused:
        raise Conflict(f"The wait {wait.id} is over: it was decided, or it expired.")
    return reply.windows


def edit(store: Store, goal_id: str, change: PlanChange) -> list[Window]:
    reply = store.run("patch", {"goal": goal_id, **change.arguments()}, *change.definitions())
    raise_if_refused(reply)
    return reply.windows


def retry(store: Store, goal_id: str, step_id: str | None, budgets: Mapping[str, Any]) -> list[Window]:
    state = queries.plan_state(store, goal_id)
    if step_id is not None and step_id not in state.live_steps():
        raise NotFound(f"Goal {goal_id} has no step {step_id!r} to redo.")
    change = _redo(state, step_id)
    again = {step.id for step in change.steps}
    raised = [
        field
        for field, effect in queries.effects(store, goal_id).items()
        if effect.outcome == "raised" and effect.step in again
    ]
    args = {"goal": goal_id, **change.arguments(), "budgets": dict(budgets), "forgive": raised}
    reply = store.run("retry", args, *change.definitions())
    if reply.refused == "running":
        raise Conflict(f"Step {step_of(reply.detail)!r} is still running, so it cannot be redone yet.")
    if reply.refused == "nothing":
        raise Conflict(
            f"Goal {goal_id} is {reply.detail} and has no failure to go on from. Name a step to redo."
        )
    raise_if_refused(reply)
    return reply.windows


def _redo(state: PlanState, step_id: str | None) -> PlanChange:
    """The failures, with their failed parts; and the named step from its start, with all that follows it."""
    live = state.live_steps()
    parts: dict[str, list[str]] = defaultdict(list)
    dependants: dict[str, list[str]] = defaultdict(list)
    for step in live.values():
        parts[step.parent or ""].append(step.id)
        for name in (*step.depends_on, *step.soft_depends_on):
            dependants[name].append(step.id)
    failed_parts = {
        whole: [n for n in names if state.statuses[n] == "failed"] for whole, names in parts.items()
    }

    outdated = _reach([step_id] if step_id else [], dependants)
    # Whatever was split up from inputs that now change is split up anew. The wholes that the named step
    # is a part of keep their other parts.
    kept_wholes = _reach([step_id] if step_id else [], {n: [s.parent] for n, s in live.items() if s.parent})
    afresh = outdated - (kept_wholes - {step_id})
    dropped = _reach((part for name in afresh for part in parts[name]), parts)
    again = (outdated | _reach(state.failures, failed_parts)) - dropped
    steps = [
        (step.original if name in afresh else None) or step for name, step in live.items() if name in again
    ]
    return PlanChange("retry", steps, [name for name in live if name in dropped], state.version)


def _reach(starts: Iterable[str], links: Mapping[str, list[str]]) -> set[str]:
    reached, pending = set(), list(starts)
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += links.get(name, ())
    return reached
