"""Cleans up a model's patch, which may restate unchanged steps and omit the options of rewritten ones."""

from typing import Any

from goalq.plan import Patch, Step
from goalq.plan.models import STEP_KINDS, Mark
from goalq.plan.references import with_implied
from goalq.plan.state import PlanState

_OPTIONS = Step.fields(~Mark.WIRING) - {*STEP_KINDS, "args"}


def normalise_patch(patch: Patch, state: PlanState) -> Patch:
    """The patch without the steps that it leaves as they are. To restate a failed step is to retry it."""
    written = {step.id for step in patch.steps}
    known = {*state.steps, *written}
    steps = [
        _inheriting(step, state, patch.remove) if step.id in state.steps else step for step in patch.steps
    ]
    return Patch(
        steps=[step for step in steps if not _unchanged(with_implied(step, known), state)],
        remove=[name for name in patch.remove if name not in written],
    )


def _inheriting(new: Step, state: PlanState, removed: list[str]) -> Step:
    """The same work keeps the options that the model did not write."""
    old = state.steps[new.id]
    # Other work in its place must not run in the cases that the condition ruled out.
    kept: dict[str, Any] = {"when": old.when if new.when is None else new.when}
    kept["serves"] = new.serves or old.serves
    # A limit that a person set outlasts a rewording. A planner's list is only its guess at what is needed.
    if new.task and new.tools is None and old.author != "planner":
        kept["tools"] = old.tools
    if new.action == old.action:
        kept = {name: getattr(old, name) for name in _OPTIONS if name not in new.model_fields_set}
        if "soft_depends_on" not in new.model_fields_set:
            kept["soft_depends_on"] = [name for name in old.soft_depends_on if name not in removed]
    return new.model_copy(update=kept)


def _unchanged(new: Step, state: PlanState) -> bool:
    if new.id not in state.steps or state.statuses[new.id] in ("failed", "skipped"):
        return False
    old = state.steps[new.id]
    if new.written(~Mark.WIRING) != old.written(~Mark.WIRING):
        return False
    started = state.statuses[new.id] in ("completed", "in_progress")
    return started or _dependencies(new) == _dependencies(old)


def _dependencies(step: Step) -> tuple[set[str], set[str]]:
    return set(step.depends_on), set(step.soft_depends_on)
