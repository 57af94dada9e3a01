"""Decides a step's `when`, on the worker that has claimed the step."""

import re

from goalq.errors import JobFailed
from goalq.plan import StoredStep
from goalq.plan.conditions import BadCondition, Condition, applies_to_items
from goalq.plan.references import names_in, split_reference
from goalq_workers.job.context.inputs import inputs_of
from goalq_workers.job.interrupts import SkipStep
from goalq_workers.job.job import Job
from goalq_workers.job.typed_references import TypedReferences

NOTE = "when"
_NULL_TEST = re.compile(r"\$\{([^{}]+)\}\s*[=!]=\s*(?:null|None)\b")


def check_condition(job: Job, step: StoredStep) -> None:
    """Raise SkipStep if the step's condition is false. A step that has begun is not decided again."""
    if step.when is None or step.original or applies_to_items(step):
        return
    text = step.when
    if not job.journal.remember(NOTE, lambda: _holds(job, step, text)):
        raise SkipStep


def _holds(job: Job, step: StoredStep, text: str) -> bool:
    try:
        holds = Condition(text).holds_with(TypedReferences(job, step).for_condition)
        if holds and step.author != "person":
            _check_sources(job, step, text)
    except BadCondition as error:
        raise JobFailed(error.code, f"The condition `{text}` cannot be decided: {error.message}.") from None
    return holds


def _check_sources(job: Job, step: StoredStep, text: str) -> None:
    """A failed look-up is null, which passes `!= 'refunded'`. A model must test for that to mean it."""
    named = {split_reference(name, step.dependencies)[0] for name in names_in(text)}
    unchecked = [name for name in step.dependencies if name in named - set(_NULL_TEST.findall(text))]
    for name, error in inputs_of(job.store, job.goal.id, unchecked).errors.items():
        raise BadCondition(f"it reads step {name!r}, which failed: {error.rstrip('.')}")
