"""Gives a patch's steps their place in a strategy, since the replanner sees child steps as plain ones."""

from collections.abc import Sequence
from typing import Any

from goalq.plan import Patch, StoredStep
from goalq.plan.references import ITEM
from goalq.plan.state import PlanState
from goalq.tools.toolbox import Toolbox
from goalq_planner.answer.superseded import with_superseded
from goalq_planner.repair.subtrees import keeps_children
from goalq_planner.stored_steps import to_stored_steps, with_joins
from goalq_planner.strategies.children import as_child, without
from goalq_planner.strategies.for_each import REPAIRS

_PLACE = ("guarded", "role", "tool_access", "bound", "level", "strategy_options", "repairs")


def to_stored_repair(patch: Patch, state: PlanState, toolbox: Toolbox) -> list[StoredStep]:
    """Convert a repair's steps to their stored form."""
    failed = [name for name, status in state.statuses.items() if status == "failed"]
    steps = with_joins(to_stored_steps(patch.steps, "replanner", toolbox, state.steps), state.steps, failed)
    return with_superseded(inherit_from_replaced(steps, state), patch.remove, state)


def inherit_from_replaced(steps: Sequence[StoredStep], state: PlanState) -> list[StoredStep]:
    """Return the patch's steps with the parents, checks and state of those that they replace."""
    written = {step.id for step in steps}
    steps = [
        _replacing(step, state, written) if step.id in state.steps else _added(step, steps, state)
        for step in steps
    ]
    parents = _parents(steps, state)
    return [_placed(step, state.steps[parents[step.id]]) if step.id in parents else step for step in steps]


def _placed(child: StoredStep, parent: StoredStep) -> StoredStep:
    """Only the plan's own fallback may hand an item to another agent."""
    handed_over = parent.for_each and parent.fallback and child.agent and child.agent == parent.fallback.agent
    return as_child(child, parent.model_copy(update={"agent": None}) if handed_over else parent)


def _replacing(step: StoredStep, state: PlanState, written: set[str]) -> StoredStep:
    old = state.steps[step.id]
    step = without(step.model_copy(update=_kept(step, old)), old.bound.keys() - state.steps.keys())
    if old.original is None:
        return step
    if keeps_children(step, state):
        going_on = {name: getattr(old, name) for name in ("state", "expand", "strategy")}
        return step.model_copy(update={**going_on, "original": old.original})
    children = [name for name in old.dependencies if state.steps[name].parent == old.id]
    # It starts again, once the children that the patch wrote anew have run.
    step = without(step, set(children))
    awaited = [*step.depends_on, *(name for name in children if name in written)]
    return step.model_copy(update={"depends_on": awaited, "state": {REPAIRS: old.id} if old.for_each else {}})


def _kept(step: StoredStep, old: StoredStep) -> dict[str, Any]:
    """What a rewritten step keeps. A repair cannot pass a check by leaving it out."""
    kept = {name: getattr(old, name) for name in _PLACE}
    if step.author == "person":
        kept["guarded"] = []
        kept["strategy_options"] = step.strategy_options or old.strategy_options
    elif old.verify and bool(step.for_each) == bool(old.for_each):
        kept |= {"verify": old.verify, "expected_output": old.expected_output}
    if step.for_each == old.for_each and step.min_success is None and step.author != "person":
        kept["min_success"] = old.min_success
    if old.parent and ITEM in old.bound:
        kept["optional"] = old.optional
    if old.role != "step":
        kept["output_schema"] = old.output_schema
    return kept


def _added(step: StoredStep, steps: Sequence[StoredStep], state: PlanState) -> StoredStep:
    """A new step takes over a failed `for_each` if it does the same work, or is the only one on that list."""
    if step.author != "person":
        step = step.model_copy(update={"strategy_options": None})
    rivals = [other for other in steps if other.for_each == step.for_each and other.id not in state.steps]
    for failed in (state.steps[name] for name in state.failures):
        same_list = step.for_each is not None and failed.for_each == step.for_each
        replaced = any(other.id == failed.id for other in steps)
        same_work = (failed.tool, failed.task) == (step.tool, step.task)
        corrected = same_work and _share_an_item(failed.for_each, step.for_each)
        if not replaced and (corrected or (same_list and (same_work or len(rivals) == 1))):
            return step.model_copy(update={"state": {REPAIRS: failed.id}})
    return step


def _share_an_item(one: object, other: object) -> bool:
    return isinstance(one, list) and isinstance(other, list) and any(item in other for item in one)


def _parents(steps: Sequence[StoredStep], state: PlanState) -> dict[str, str]:
    """The parent of each written child. A new step that a child or a waiting parent needs is a child too."""
    new = {step.id: step for step in steps if step.id not in state.steps}
    parents = {s.id: parent for s in steps if s.id not in new and (parent := state.steps[s.id].parent)}
    pending = [(s, s.id if s.original else parents[s.id]) for s in steps if s.original or s.id in parents]
    while pending:
        step, parent = pending.pop()
        for name in step.dependencies:
            if name in new and name not in parents:
                parents[name] = parent
                pending.append((new[name], parent))
    return parents
