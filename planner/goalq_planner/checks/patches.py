"""Validates a patch against a plan that has partly run."""

from collections.abc import Iterator

from goalq import limits
from goalq.errors import Fault, LimitExceeded
from goalq.plan import Patch, Step, StoredStep
from goalq.plan.graph import cycle_faults, written_faults
from goalq.plan.references import with_implied
from goalq.plan.state import PlanState, StepStatus
from goalq.suggestions import Suggester

_UNTOUCHABLE = {"completed": "has completed", "in_progress": "is in progress"}
_YET_TO_RUN = ("pending", "blocked")


def patch_faults(patch: Patch, state: PlanState) -> list[Fault]:
    """Return every reason why the patch cannot be applied to the plan."""
    patched = _Patched(patch, state)
    edges = {step.id: step.dependencies for step in patched.steps.values()}
    return [
        *_touch_faults(patch, state),
        *written_faults(patch.steps, edges),
        *patched.stranded_faults(),
        *cycle_faults(edges),
        *patched.size_faults(),
    ]


def _touch_faults(patch: Patch, state: PlanState) -> Iterator[Fault]:
    written = dict.fromkeys(step.id for step in patch.steps)
    for step_id in dict.fromkeys([*written, *patch.remove]):
        if reason := _UNTOUCHABLE.get(state.statuses.get(step_id, "pending")):
            change = "replace it; leave it out, or use a new id" if step_id in written else "remove it"
            yield Fault("untouchable_step", step_id, f"Step {step_id!r} {reason}, so no patch can {change}.")
    suggester = Suggester(state.steps)
    for step_id in dict.fromkeys(patch.remove):
        if step_id in written:
            message = f"Step {step_id!r} is both written and removed; to replace it, only write it."
            yield Fault("removed_and_written", step_id, message)
        elif step_id not in state.steps:
            message = f"Step {step_id!r} cannot be removed: no step has that id.{suggester.hint(step_id)}"
            yield Fault("unknown_step", step_id, message)


class _Patched:
    """The plan with only the patch's allowed changes applied, so that one mistake gives one error."""

    def __init__(self, patch: Patch, state: PlanState) -> None:
        self._count_before = len(state.steps)
        self.steps: dict[str, Step] = dict(state.steps)
        self._parents_of_not_taken = {name: state.steps[name].parent for name in state.not_taken}
        self._statuses: dict[str, StepStatus] = {
            step_id: state.statuses.get(step_id, "pending") for step_id in state.steps
        }
        written = {step.id: step for step in patch.steps}
        known = {*state.steps, *written}
        # Stored steps are not scanned for references again: they may hold results by now.
        for step in written.values():
            if self._statuses.get(step.id) not in _UNTOUCHABLE:
                self.steps[step.id] = with_implied(step, known)
                self._statuses[step.id] = "pending"
        removable = {step_id for step_id, status in self._statuses.items() if status not in _UNTOUCHABLE}
        self._removed = removable.intersection(patch.remove).difference(written)
        self._statuses.update(dict.fromkeys(self._removed, "skipped"))

    def stranded_faults(self) -> Iterator[Fault]:
        """Yield an error for each step that depends on a removed, skipped or failed step."""
        for step in self.steps.values():
            if self._statuses[step.id] in _YET_TO_RUN:
                for needed, kind, why in self._dead_ends(step):
                    yield Fault(kind, step.id, f"Step {step.id!r} depends on {needed!r}, which {why}.")

    def _dead_ends(self, step: Step) -> Iterator[tuple[str, str, str]]:
        soft = dict.fromkeys(step.soft_depends_on)
        joins = step.joins if isinstance(step, StoredStep) else ()
        advice = f"rewrite {step.id!r} without it, or remove {step.id!r} too"
        for needed in dict.fromkeys([*step.depends_on, *soft]):
            status = self._statuses.get(needed)
            if needed in soft and not (status == "failed" and needed in joins):
                status = None
            if needed in self._removed:
                yield needed, "removed_dependency", f"the patch removes; {advice}"
            elif status == "skipped" and self._parents_of_not_taken.get(needed) != step.id:
                yield needed, "skipped_dependency", f"was skipped; {advice}"
            elif status == "failed" and not self.steps[needed].optional:
                yield needed, "failed_dependency", f"failed; write {needed!r} anew, {advice}"

    def size_faults(self) -> Iterator[Fault]:
        if all(status == "skipped" for status in self._statuses.values()):
            yield Fault("empty_plan", None, "The patch would leave the plan with no steps.")
        try:
            if len(self.steps) > self._count_before:
                limits.check_step_count(len(self.steps))
        except LimitExceeded as error:
            yield Fault(error.code, None, f"The patch adds too many steps. {error}")
