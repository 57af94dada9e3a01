"""What a calling agent is told of a goal. It is short, and leaves out `metadata`, which no model may see."""

from collections import Counter
from typing import Any

from goalq.goal import Goal, GoalSummary, StepReport, Waiting
from goalq.serialization.json_codec import as_text
from goalq_planner.prompting.truncate import clip, label

STEPS_SHOWN = 30
PAGE_CHARS = 24_000
FIELD_CHARS = 2000
_UNFINISHED_FIRST = ("failed", "blocked", "in_progress", "pending", "completed", "skipped")


def summary(goal: GoalSummary) -> dict[str, Any]:
    """Return a goal's line in a list."""
    return {
        "id": goal.id,
        "goal": label(goal.goal, 200),
        "status": goal.status,
        "created_at": goal.created_at.isoformat(),
    } | _without_empty({"partial": goal.partial})


def report(goal: Goal) -> dict[str, Any]:
    """Return a goal's progress, what it waits for, and its answer once it has one."""
    steps = goal.steps
    if len(steps) > STEPS_SHOWN:
        steps = sorted(steps, key=lambda step: _UNFINISHED_FIRST.index(step.status))[:STEPS_SHOWN]
    details = goal.model_dump(mode="json", include={"template", "error", "error_code", "missing", "left_out"})
    details |= {
        "step_counts": dict(Counter(step.status for step in goal.steps)),
        "steps": [_step(step) for step in steps],
        "waiting": [_waiting(pending) for pending in goal.waiting[:STEPS_SHOWN]],
        "artifacts": [artifact.name for artifact in goal.artifacts[:STEPS_SHOWN]],
        "usage": goal.usage.model_dump(exclude_defaults=True),
    }
    shown = summary(goal) | {"plan_version": goal.plan_version} | _without_empty(details)
    if goal.status != "completed":
        return shown
    first = page(goal.answer, 0)
    return shown | {"answer": first.pop("result")} | first


def page(value: Any, offset: int) -> dict[str, Any]:
    """Return a value whole if it is short, and else a page of its text with the next page's offset."""
    text, end = as_text(value), offset + PAGE_CHARS
    if offset == 0 and len(text) <= PAGE_CHARS:
        return {"result": value}
    return {"result": text[offset:end]} | ({"next_offset": end} if end < len(text) else {})


def _waiting(pending: Waiting) -> dict[str, Any]:
    fields = pending.model_dump(mode="json", exclude_none=True)
    long = {name: text for name, value in fields.items() if len(text := as_text(value)) > FIELD_CHARS}
    note = {"note": "It is shortened. Before a decision, read it whole with read_result and its `entry`."}
    return fields | {name: clip(text, FIELD_CHARS) for name, text in long.items()} | (note if long else {})


def _step(step: StepReport) -> dict[str, Any]:
    return _without_empty(
        {
            "id": step.id,
            "work": label(step.task or step.tool or step.template or "", 120),
            "status": step.status,
            "waits_for": step.waits_for,
            "error": clip(step.error or "", 500),
        }
    )


def _without_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
