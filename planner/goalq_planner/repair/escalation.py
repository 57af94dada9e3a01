"""The tiers of repair: a step's own fallback, then a local patch, then a new plan for all that remains."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from goalq.plan import Patch, StoredStep
from goalq.plan.models import Mark
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import dumps
from goalq.tools.toolbox import Toolbox
from goalq_planner.repair.inherit import to_stored_repair
from goalq_planner.repair.subtrees import as_written

LOCAL_REPAIRS = 2


@dataclass(frozen=True)
class Revision:
    """A completed step's request for steps to be added or skipped."""

    step: str
    reason: str
    disproves: bool = False


def fallbacks(state: PlanState, toolbox: Toolbox) -> list[StoredStep]:
    """Return the failed steps' fallbacks."""
    failed = [state.steps[name].original or state.steps[name] for name in state.failures]
    # The fallback of a `for_each` step is for each of its items.
    steps = [as_written(step.fallen_back()) for step in failed if step.fallback and not step.for_each]
    return to_stored_repair(Patch(steps=steps), state, toolbox) if steps else []


def wider_cause(state: PlanState, revisions: Sequence[Revision]) -> str | None:
    """Return why all that remains must be planned anew, if a small patch will not do."""
    if any(revision.disproves for revision in revisions):
        return "A step found that the plan rests on something false."
    if any(len(state.steps[name].repairs) >= LOCAL_REPAIRS for name in state.failures):
        return "Local repairs have failed twice."
    return None


def repeats_a_failed_patch(patch: Patch, state: PlanState) -> bool:
    """Whether a patch does the same work as one that led to a current failure."""
    return any(_fingerprint(patch) in state.steps[name].repairs for name in state.failures)


def with_lineage(steps: Sequence[StoredStep], patch: Patch, state: PlanState) -> list[StoredStep]:
    """Mark the patch's steps with the patches that came before them, in case one fails too."""
    if not state.failures:
        return list(steps)
    earlier = max((state.steps[name].repairs for name in state.failures), key=len)
    return [step.model_copy(update={"repairs": [*earlier, _fingerprint(patch)]}) for step in steps]


def _fingerprint(patch: Patch) -> str:
    """Of the work and its limits alone, so that new ids do not make an old patch new."""
    work = sorted(dumps(step.written(Mark.WORK | Mark.LIMIT), sort_keys=True) for step in patch.steps)
    return hashlib.sha256(dumps(work).encode()).hexdigest()[:12]
