"""What a person can do to a goal. Each function returns the work that it made ready."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import Any
from uuid import uuid4

from goalq.errors import Conflict, NotFound
from goalq.goal import RetryPreview
from goalq.plan.state import PlanState
from goalq.store import archiving
from goalq.store.goals import ledger, queries
from goalq.store.goals import secrets as goal_secrets
from goalq.store.goals.decisions import log_entry
from goalq.store.jobs.lease import encode
from goalq.store.jobs.plan_changes import PlanChange, StalePlan, raise_if_refused
from goalq.store.jobs.staging import send_change
from goalq.store.records import GoalRecord, PendingDecision, Window, step_of
from goalq.store.store import Store
from goalq.transcript import Decided


def cancel(
    store: Store,
    goal_id: str,
    message: str,
    by: str = "goalq",
    reason: str | None = None,
    *,
    erased: bool = False,
) -> list[Window]:
    """End the goal, with `message` as its error. A large one takes a script for each slice of its steps."""
    args = {"goal": goal_id, "reason": message, "decision": log_entry("cancel", by, reason=reason)}
    windows: list[Window] = []
    while True:
        reply = store.run("cancel", args | {"erased": erased})
        if reply.refused == "undoing":
            raise Conflict(f"Goal {goal_id} has stopped already, and ends once its writes are undone.")
        if reply.refused:
            stub = None if reply.detail else archiving.stub_of(store, goal_id)
            if (status := stub.status if stub else reply.detail) == "cancelled":
                return windows
            raise Conflict(f"Goal {goal_id} cannot be cancelled: it has already {status or 'expired'}.")
        windows += reply.windows
        if not reply.fields.get("again"):
            return windows


def undo(store: Store, goal_id: str, by: str, secrets: Mapping[str, str] | None = None) -> list[Window]:
    """Undo the writes of a goal that has ended. Undoing it twice is no error."""
    goal = queries.record(store, goal_id)
    if goal.undoing:
        return []
    if goal.ended and not any(entry.can_be_undone for entry in ledger.read(store, goal_id).entries):
        if goal.undone:
            return []
        raise Conflict(f"Goal {goal_id} has nothing to undo: no call of a tool with an `undo` has returned.")
    args = {"goal": goal_id, "request": uuid4().hex, "decision": log_entry("undo", by)}
    archiving.restore(store, goal_id)
    reply = store.run("undo", args | {"secrets": goal_secrets.renewed(store, goal, secrets)})
    if reply.refused:
        raise Conflict(
            f"Goal {goal_id} is {reply.detail or 'gone'}. Cancel it to stop it and undo its writes."
        )
    return reply.windows


def decide(
    store: Store, goal_id: str, pending: PendingDecision, decision: Decided, version: int | None = None
) -> list[Window]:
    """Record the decision and resume the job. With `version`, only while the plan has that version."""
    details = {name: getattr(decision, name) for name in ("args", "has_result", "reason")}
    logged = log_entry(
        decision.verdict, decision.by, entry=pending.id, step=pending.step, tool=pending.tool, **details
    )
    args = {"goal": goal_id, "job": pending.job, "entry": pending.id, "request": uuid4().hex}
    reply = store.run("decide", args | {"version": version, "decision": logged}, encode(decision))
    if reply.refused == "edited":
        raise stale_version(int(reply.detail), version)
    if reply.refused:
        raise Conflict(f"The request {pending.id} is over: it was decided, or it expired.")
    return reply.windows


def edit(store: Store, goal_id: str, change: PlanChange, by: str = "goalq") -> list[Window]:
    """Apply a person's patch to the plan."""
    steps = [json.loads(definition) for definition in change.definitions()]
    logged = log_entry("edit", by, steps=steps, remove=change.remove, dealt_with=change.dealt_with)
    return send_change(store, store.run, change, {"goal": goal_id, "decision": logged}).windows


def stale_version(current: int, seen: int | None) -> StalePlan:
    """Return the error for a request about a version of the plan that has been replaced."""
    return StalePlan(f"The plan is at version {current}, not {seen}. Look at it again.")


def preview_retry(store: Store, goal_id: str, step_id: str | None) -> RetryPreview:
    """Work out what `retry` would run again, and change nothing."""
    state = queries.plan_state(store, goal_id)
    change = _redo(state, goal_id, step_id, _undone(store, queries.record(store, goal_id)))
    again = {*(step.id for step in change.steps), *change.remove}
    return RetryPreview(
        plan_version=state.version,
        secrets=goal_secrets.gone(store, queries.record(store, goal_id)),
        steps=[name for name in state.steps if name in again],
        effects=[
            effect
            for effect in ledger.effects(store, goal_id)
            if effect.step in again and effect.effect == "unsafe" and effect.stands
        ],
    )


def retry(
    store: Store,
    goal_id: str,
    step_id: str | None,
    budgets: Mapping[str, Any],
    by: str = "goalq",
    version: int | None = None,
    secrets: Mapping[str, str] | None = None,
) -> list[Window]:
    """Continue from the failures, and redo `step_id`. With `version`, only if the plan has that version."""
    state = queries.plan_state(store, goal_id)
    if version not in (None, state.version):
        raise stale_version(state.version, version)
    goal = queries.record(store, goal_id)
    change = _redo(state, goal_id, step_id, _undone(store, goal))
    again = {step.id for step in change.steps}
    raised = [
        entry.field
        for entry in ledger.read(store, goal_id).entries
        if entry.binds and entry.outcome == "raised" and entry.step in again
    ]
    args = {"goal": goal_id, **change.arguments(), "budgets": dict(budgets), "forgive": raised}
    asked = {pending.kind: pending.id for pending in queries.pending_decisions(store, goal_id)}
    args["awaits_provider"] = "provider" in asked
    args |= {"undone": goal.undone, "undo_entry": asked.get("undo") or asked.get("undo_failed")}
    args["secrets"] = goal_secrets.renewed(store, goal, secrets)
    args["decision"] = log_entry("retry", by, step=step_id)
    archiving.restore(store, goal_id)
    reply = store.run("retry", args, *change.definitions())
    if reply.refused == "undoing":
        raise Conflict(f"Goal {goal_id} is undoing its writes. Retry it once that has ended.")
    if reply.refused == "running":
        raise Conflict(f"Step {step_of(reply.detail)!r} is still running, so it cannot be redone yet.")
    if reply.refused == "nothing":
        raise Conflict(f"Goal {goal_id} is {reply.detail} and has no failure to retry. Name a step to redo.")
    raise_if_refused(reply)
    return reply.windows


def _undone(store: Store, goal: GoalRecord) -> set[str]:
    """Name the steps with a write that was undone since the last retry."""
    entries = ledger.read(store, goal.id).entries if goal.undone > goal.redone else []
    return {entry.step for entry in entries if entry.undo_number > goal.redone}


def _redo(state: PlanState, goal_id: str, step_id: str | None, undone: Iterable[str]) -> PlanChange:
    """Reset the failures and their failed children, and the named and undone steps with all that follows."""
    live = state.live_steps()
    if step_id is not None and step_id not in live:
        raise NotFound(f"Goal {goal_id} has no step {step_id!r} to redo.")
    children: dict[str, list[str]] = defaultdict(list)
    dependants: dict[str, list[str]] = defaultdict(list)
    for step in live.values():
        children[step.parent or ""].append(step.id)
        for name in step.dependencies:
            dependants[name].append(step.id)
    failed_children = {
        parent: [n for n in names if state.statuses[n] == "failed"] for parent, names in children.items()
    }

    named = {_in_plan(state, live, name) for name in undone} | ({step_id} if step_id else set())
    outdated = _reach(named, dependants)
    # Whatever was split up from inputs that now change is split up anew. A named step's other parents
    # keep their other children.
    parents = _reach(named, {n: [s.parent] for n, s in live.items() if s.parent}) - named
    afresh = outdated - {
        name
        for name in parents
        if outdated.isdisjoint({*(live[name].original or live[name]).dependencies} - {*children[name]})
    }
    dropped = _reach((child for name in afresh for child in children[name]), children)
    again = (outdated | _reach(state.failures, failed_children)) - dropped
    steps = [
        (step.original if name in afresh else None) or step for name, step in live.items() if name in again
    ]
    return PlanChange("retry", steps, [name for name in live if name in dropped], state.version)


def _in_plan(state: PlanState, live: Container[str], step_id: str) -> str:
    """Return the step whose redo makes the undone write of `step_id` again: itself, or a parent."""
    name: str | None = step_id
    while name is not None and name not in live:
        name = state.steps[name].parent
    if name is None:
        raise Conflict(
            f"A write of step {step_id!r} was undone, and a repair has removed that step, so a retry would "
            "go on without the write. Submit the goal again."
        )
    return name


def _reach(starts: Iterable[str], links: Mapping[str, list[str]]) -> set[str]:
    reached, pending = set(), list(starts)
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += links.get(name, ())
    return reached
