"""Checks a result that a person gives for a step, against what the later steps read of it."""

from collections.abc import Iterator
from typing import Any

from goalq.errors import JobFailed
from goalq.plan.models import StoredStep
from goalq.plan.references import ITEM, names_in, resolve, split_reference
from goalq.plan.state import PlanState
from goalq.serialization.json_schema import mismatches


def result_problems(state: PlanState, step_id: str, result: Any) -> Iterator[str]:
    """Describe each way in which the plan could not go on from this result."""
    step, live = state.steps[step_id], state.live_steps()
    for fault in mismatches(result, step.output_schema) if step.output_schema else ():
        yield f"It does not fit the step's output_schema: {fault}"
    for later in live.values():
        names = names_in([later.args, later.when, later.for_each, later.fallback and later.fallback.args])
        known = {ITEM: result} if _takes_as_item(later, step, state) else {step_id: result}
        for name in dict.fromkeys(names):
            if split_reference(name, live)[0] in known and (problem := _unreadable(later, name, known)):
                yield f"Step {later.id!r} needs it. {problem}"


def _takes_as_item(later: StoredStep, step: StoredStep, state: PlanState) -> bool:
    """Whether `step` is one item of a `for_each`, over whose results `later` runs."""
    parent = state.steps.get(step.parent or "")
    mapped = parent is not None and (parent.original or parent).for_each is not None
    return mapped and later.for_each == f"${{{step.parent}}}"


def _unreadable(later: StoredStep, name: str, known: dict[str, Any]) -> str | None:
    reference = f"${{{name}}}"
    if None in known.values():
        return f"It reads {reference}, so the result cannot be empty."
    try:
        value = resolve(reference, known)
    except JobFailed as failure:
        return str(failure)
    if later.for_each == reference and not isinstance(value, list):
        return f"It runs for each of {reference}, which must be a list."
    return None
