"""Decides a step's `when`, on the worker that has claimed the step."""

from goalq.errors import JobFailed
from goalq.plan import StoredStep
from goalq.plan.conditions import BadCondition, Condition, applies_to_items
from goalq_workers.job.interrupts import SkipStep
from goalq_workers.job.job import Job
from goalq_workers.job.typed_references import TypedReferences

NOTE = "when"


def check_condition(job: Job, step: StoredStep) -> None:
    """Raise SkipStep if the step's condition is false. A step that has begun is not decided again."""
    if step.when is None or step.original or applies_to_items(step):
        return
    text = step.when
    if not job.journal.remember(NOTE, lambda: _holds(job, step, text)):
        raise SkipStep


def _holds(job: Job, step: StoredStep, text: str) -> bool:
    try:
        return Condition(text).holds_with(TypedReferences(job, step).for_condition)
    except BadCondition as error:
        raise JobFailed(error.code, f"The condition `{text}` cannot be decided: {error.message}.") from None
