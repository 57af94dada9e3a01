"""Keeps a step and its children together in a patch, whose author thinks of them as one."""

from collections import defaultdict
from collections.abc import Iterable

from goalq.plan import Patch, Step, StoredStep
from goalq.plan.references import with_implied
from goalq.plan.state import PlanState
from goalq_planner.strategies.base import PLANNED
from goalq_planner.strategies.children import without
from goalq_planner.strategies.registry import definition_of

_NOT_BEGUN = ("pending", "blocked")


def as_shown(state: PlanState) -> PlanState:
    """The plan without the items of lists and the branches of searches, unless they need an answer."""
    parents = [
        name for name, step in state.steps.items() if step.for_each or definition_of(step).hides_children
    ]
    hidden = {name for name in _below(parents, state) if state.steps[name].optional}
    hidden -= {*state.failures, *state.revisions}
    steps = {name: without(step, hidden) for name, step in state.steps.items() if name not in hidden}
    return state.model_copy(update={"steps": steps})


def keeps_children(step: Step, state: PlanState) -> bool:
    """Whether a step that a patch writes anew keeps its children. Otherwise it starts again."""
    old = state.steps[step.id]
    return bool(old.state.get(PLANNED)) and step.task == old.task and state.statuses[old.id] == "pending"


def without_orphans(patch: Patch, state: PlanState) -> Patch:
    """The patch, also removing the unfinished children of each step that it removes or starts again."""
    patch = Patch(steps=[s for s in patch.steps if not _restated(s, patch, state)], remove=patch.remove)
    restarted = [
        step.id for step in patch.steps if step.id in state.steps and not keeps_children(step, state)
    ]
    touched = {*patch.remove, *(step.id for step in patch.steps)}
    orphans = [
        name
        for name in _below([*patch.remove, *restarted], state)
        if name not in touched and (state.statuses[name] in _NOT_BEGUN or name in state.failures)
    ]
    steps = [without(step, set(orphans)) if step.id in restarted else step for step in patch.steps]
    return Patch(steps=steps, remove=[*patch.remove, *orphans])


def _restated(step: Step, patch: Patch, state: PlanState) -> bool:
    """Whether it is a step under way, written as it was before it had children. That changes nothing."""
    old = state.steps.get(step.id)
    if old is None or old.original is None or state.statuses[old.id] != "pending":
        return False
    intact = {*patch.remove, *state.failures}.isdisjoint(old.dependencies)
    return intact and dict(with_implied(step, state.steps)) == dict(as_written(old.original))


def relink_parents(patch: Patch, state: PlanState) -> Patch:
    """The patch, with each planned step waiting for the children that it is left with."""
    written = {step.id: step for step in patch.steps}
    lost = {*patch.remove, *state.failures} - written.keys()
    stand_ins = [step.id for step in new_last_steps(patch, state)]
    for name, old in state.steps.items():
        step = written.get(name) or as_written(old)
        children = [child for child in old.dependencies if state.steps[child].parent == name]
        if (
            name in lost
            or not keeps_children(step, state)
            or (name not in written and lost.isdisjoint(children))
        ):
            continue
        awaited = [*step.depends_on, *children]
        if name not in written:
            awaited, stand_ins = awaited + stand_ins, []
        awaited = [needed for needed in dict.fromkeys(awaited) if needed not in lost]
        # With no child left it would have no result, so the check is left to refuse the patch.
        if set(awaited) - set((old.original or old).dependencies):
            written[name] = step.model_copy(update={"depends_on": awaited})
    return Patch(steps=list(written.values()), remove=patch.remove)


def new_last_steps(patch: Patch, state: PlanState) -> list[Step]:
    """Return the patch's new last steps. Each can replace one failed step that nothing waits for."""
    known = {*state.steps, *(step.id for step in patch.steps)}
    steps = [with_implied(step, known) for step in patch.steps]
    needed = {name for step in steps for name in step.dependencies}
    return [step for step in steps if step.id not in state.steps and step.id not in needed]


def as_written(step: StoredStep) -> Step:
    """Return a stored step with only the fields that a plan can have."""
    # Not validated: a child's id may be longer than one that a person may write.
    return Step.model_construct(**{name: getattr(step, name) for name in Step.model_fields})


def _below(parents: Iterable[str], state: PlanState) -> list[str]:
    """Their children, and the children of those."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for step in state.steps.values():
        children[step.parent].append(step.id)
    found = [child for parent in parents for child in children.pop(parent, ())]
    for name in found:
        found += children.pop(name, ())
    return found
