"""Reading what a goal did from the store."""

from datetime import UTC, datetime, timedelta

from goalq.client.handle import Handle
from goalq.errors import SetupError
from goalq.goal import Goal
from goalq.store.goals import calls as recorded
from goalq.store.goals import events
from goalq.store.records import moment
from goalq.store.store import Store
from goalq_api.evaluation.results import Outcome, ToolCall

SIGNAL_PATIENCE = timedelta(seconds=5)
"""How long a case that only waits for a signal is given, since a real tool's callback may still come."""


def stuck_on_signal(store: Store, handle: Handle) -> Goal | None:
    """Return the goal if nothing has happened in it for a while, and it waits for a signal."""
    now, last_event = datetime.now(UTC), events.position(store, handle.id, None)[1]
    if now - moment(int(last_event.partition("-")[0])) < SIGNAL_PATIENCE:
        return None
    goal, soon = handle.get(), now + 12 * SIGNAL_PATIENCE
    # A step that runs, or a wait that ends by itself in a moment, may still move the goal on.
    waits = [step for step in goal.steps if step.wait_type]
    moves = any(step.status == "in_progress" for step in goal.steps) or any(
        step.wait_type != "signal" or (step.waits_until and step.waits_until < soon) for step in waits
    )
    return goal if waits and not moves else None


def outcome_of(store: Store, handle: Handle, goal: Goal) -> Outcome:
    """Describe a goal that has ended or is waiting. One that waits is cancelled, since nobody will answer."""
    if not goal.ended:
        handle.cancel("Nobody answers a goal during an evaluation.")
    made = recorded.of_steps(store, goal.id, [step.id for step in goal.steps])
    return describe(goal, [call for _, call in made])


def describe(goal: Goal, calls: list[ToolCall]) -> Outcome:
    """Make a goal's outcome.

    Raises SetupError if the endpoint refuses or is down, since that says nothing about the model.
    """
    for pending in goal.waiting:
        if pending.kind == "provider":
            raise SetupError(pending.reason)
    reasons = [pending.reason for pending in goal.waiting]
    reasons += [f"It waits for the signal {s.waits_for!r}." for s in goal.steps if s.wait_type == "signal"]
    return Outcome(
        goal_id=goal.id,
        status="waiting" if reasons and not goal.ended else goal.status,
        partial=goal.partial,
        answer=goal.answer,
        error=goal.error or next(iter(reasons), None),
        error_code=goal.error_code,
        calls=calls,
        usage=goal.usage,
        task_steps=sum(step.kind == "task" for step in goal.steps) if goal.steps else None,
        seconds=round((goal.finished_at - goal.created_at).total_seconds(), 1) if goal.finished_at else 0,
    )
