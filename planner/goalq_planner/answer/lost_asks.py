"""Finds the things that a goal asks for whose steps failed or were removed, with nothing in their place."""

from collections.abc import Collection, Iterator

from goalq.plan import StoredStep
from goalq.plan.references import ITEM
from goalq.plan.state import PlanState
from goalq_planner.answer.repairs import Repairs
from goalq_planner.prompting.truncate import label


def lost_asks(state: PlanState, repairs: Repairs, named: Collection[str]) -> Iterator[str]:
    """Name each such ask, and each rejected step, with the cause. The steps in `named` are left out."""
    for step in (state.steps[name] for name in repairs.lost if name not in named):
        error, rejected = state.errors.get(step.id), state.error_codes.get(step.id) == "rejected"
        asks = step.asks or ([label(step.action[1] or "", 200)] if rejected else [])
        # The items of a `for_each` serve what their parent does.
        if asks and (rejected or ITEM not in step.bound) and not _is_replaced(step, state, repairs):
            cause = f"failed: {label(error, 300)}" if error else "was removed by a repair."
            served = _served_after(step, state)
            yield from (f"{ask}: step {step.id!r} {cause}" for ask in asks if ask not in served)


def _is_replaced(step: StoredStep, state: PlanState, repairs: Repairs) -> bool:
    """Any new step may replace the one that failed. One that only waited for it needs its like, or a task."""
    new = [state.steps[name] for name in repairs.stand_ins(step.id) if state.statuses[name] == "completed"]
    return any(step.id in state.errors or other.task or other.action == step.action for other in new)


def _served_after(step: StoredStep, state: PlanState) -> set[str]:
    """Return the asks that other steps have served, apart from the steps that only led up to this one."""
    before, pending = set(), list(step.dependencies)
    while pending:
        if (name := pending.pop()) not in before:
            before.add(name)
            pending += state.steps[name].dependencies
    done = (name for name, status in state.statuses.items() if status == "completed" and name not in before)
    return {ask for name in done for ask in state.steps[name].asks}
