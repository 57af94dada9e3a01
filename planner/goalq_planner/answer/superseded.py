"""Tracks the completed steps that a patch stopped using, so that they do not become part of the answer."""

from collections.abc import Sequence

from goalq.plan import StoredStep
from goalq.plan.state import PlanState

_SUPERSEDES = "supersedes"


def with_superseded(steps: Sequence[StoredStep], remove: Sequence[str], state: PlanState) -> list[StoredStep]:
    """Return a patch's steps, each noting the completed steps whose place it or its inputs have taken."""
    needed = {name for step in steps for name in step.dependencies}

    def dropped_by(names: Sequence[str]) -> list[str]:
        olds = [state.steps[name].original or state.steps[name] for name in names if name in state.steps]
        found = [name for old in olds for name in (*old.dependencies, *_noted(old))]
        return [n for n in dict.fromkeys(found) if state.statuses.get(n) == "completed" and n not in needed]

    def noting(step: StoredStep) -> StoredStep:
        is_new_input = step.id not in state.steps and step.id in needed
        names = dropped_by([*remove, *state.failures] if is_new_input else [step.id])
        return step.model_copy(update={"state": {**step.state, _SUPERSEDES: names}}) if names else step

    return [noting(step) for step in steps]


def superseded(state: PlanState) -> set[str]:
    """Return the steps that patches stopped using."""
    return {name for step in state.steps.values() for name in _noted(step)}


def _noted(step: StoredStep) -> list[str]:
    return list((step.original or step).state.get(_SUPERSEDES, ()))
