"""Reading what a goal did from the store."""

from collections.abc import Iterator

from goalq.client.handle import Handle
from goalq.errors import SetupError
from goalq.goal import Goal
from goalq.transcript import Called, Returned
from goalq_api.evaluation.results import Outcome, ToolCall


def outcome_of(handle: Handle, goal: Goal) -> Outcome:
    """Describe a goal that has ended or is waiting. One that waits is cancelled, since nobody will answer."""
    if not goal.ended:
        handle.cancel("Nobody answers a goal during an evaluation.")
    return describe(goal, list(_calls(handle, goal)))


def describe(goal: Goal, calls: list[ToolCall]) -> Outcome:
    """Make a goal's outcome.

    Raises SetupError if the endpoint refuses or is down, since that says nothing about the model.
    """
    for pending in goal.waiting:
        if pending.kind == "provider":
            raise SetupError(pending.reason)
    return Outcome(
        goal_id=goal.id,
        status=goal.status,
        partial=goal.partial,
        answer=goal.answer,
        error=goal.error or next((pending.reason for pending in goal.waiting), None),
        calls=calls,
        usage=goal.usage,
        task_steps=sum(step.kind == "task" for step in goal.steps) if goal.steps else None,
        seconds=round((goal.finished_at - goal.created_at).total_seconds(), 1) if goal.finished_at else 0,
    )


def _calls(handle: Handle, goal: Goal) -> Iterator[ToolCall]:
    for step in sorted(goal.steps, key=lambda step: step.started_at or goal.created_at):
        started: dict[str, Called] = {}
        for entry in handle.transcript(step.id):
            if isinstance(entry, Called):
                started[entry.call] = entry
            elif isinstance(entry, Returned) and (call := started.pop(entry.call, None)):
                yield ToolCall(tool=call.tool, args=call.args, result=entry.result, error=entry.error)
