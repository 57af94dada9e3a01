"""A replanner sees parts as plain steps. What it writes is given back its place in their strategies."""

from collections.abc import Sequence

from goalq.goal import PlanState
from goalq.plan import StoredStep
from goalq.references import ITEM
from goalq_planner.strategies.for_each import REPAIRS
from goalq_planner.strategies.parts import as_part, without
from goalq_planner.strategies.turn import needs

PLANNED = "planned"
"""In a step's state: a model planned its parts, so a repair may swap them for others."""

_PLACE = ("role", "tool_access", "bound", "level", "strategy_options")


def mended(steps: Sequence[StoredStep], state: PlanState) -> list[StoredStep]:
    written = {step.id for step in steps}
    steps = [
        _replacing(step, state, written) if step.id in state.steps else _added(step, steps, state)
        for step in steps
    ]
    wholes = _wholes(steps, state)
    return [as_part(step, state.steps[wholes[step.id]]) if step.id in wholes else step for step in steps]


def _replacing(step: StoredStep, state: PlanState, written: set[str]) -> StoredStep:
    old = state.steps[step.id]
    kept = {name: getattr(old, name) for name in _PLACE}
    if old.parent and ITEM in old.bound:
        kept["optional"] = old.optional
    if old.role != "step":
        kept["output_schema"] = old.output_schema
    step = step.model_copy(update=kept)
    if old.original is None:
        return step
    parts = [name for name in needs(old) if state.steps[name].parent == old.id]
    if old.state.get(PLANNED) and step.task == old.task and state.statuses[old.id] == "pending":
        begun = [name for name in parts if state.statuses[name] in ("completed", "in_progress")]
        awaited = list(dict.fromkeys([*begun, *step.depends_on]))
        going_on = {name: getattr(old, name) for name in ("state", "original", "expand", "strategy")}
        return step.model_copy(update={**going_on, "depends_on": awaited})
    # It starts again, once the parts that the patch wrote anew have run.
    step = without(step, set(parts))
    return step.model_copy(update={"depends_on": [*step.depends_on, *(n for n in parts if n in written)]})


def _added(step: StoredStep, steps: Sequence[StoredStep], state: PlanState) -> StoredStep:
    """A new step takes over a failed `for_each` if it does the same work, or is the only one on that list."""
    step = step.model_copy(update={"strategy_options": None})
    rivals = [other for other in steps if other.for_each == step.for_each and other.id not in state.steps]
    for failed in (state.steps[name] for name in state.failures):
        same_list = step.for_each is not None and failed.for_each == step.for_each
        replaced = any(other.id == failed.id for other in steps)
        same_work = (failed.tool, failed.task) == (step.tool, step.task)
        if same_list and not replaced and (same_work or len(rivals) == 1):
            return step.model_copy(update={"state": {REPAIRS: failed.id}})
    return step


def _wholes(steps: Sequence[StoredStep], state: PlanState) -> dict[str, str]:
    """The whole of each written part. A new step that a part or a waiting whole needs is a part too."""
    new = {step.id: step for step in steps if step.id not in state.steps}
    wholes = {s.id: whole for s in steps if s.id not in new and (whole := state.steps[s.id].parent)}
    pending = [(s, s.id if s.original else wholes[s.id]) for s in steps if s.original or s.id in wholes]
    while pending:
        step, whole = pending.pop()
        for name in needs(step):
            if name in new and name not in wholes:
                wholes[name] = whole
                pending.append((new[name], whole))
    return wholes
