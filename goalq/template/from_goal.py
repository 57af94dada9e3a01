"""The plan that a goal ended up following, as plain steps that need no planner."""

from collections.abc import Mapping, Sequence

from goalq.plan import Step, StoredStep
from goalq.plan.authority import Authority
from goalq.plan.state import PlanState
from goalq.template.models import VALUE

_PLANNED_BY_A_MODEL = ("plan", "hierarchical", "progressive")


def worked_steps(state: PlanState) -> list[Step]:
    """Return the steps that a goal finally followed.

    Repairs stay, the steps that they bypassed are dropped, and an `expand` step is replaced by its children.
    """
    tolerated = {name for step in state.steps.values() for name in step.soft_depends_on}
    kept = {
        name: step
        for name, step in state.live_steps().items()
        if _is_written_out(step, state.steps)
        and (state.statuses[name] in ("completed", "skipped") or step.optional or name in tolerated)
    }
    # The children of an optional step pass a failure up to it. Written out, they must not carry on past one.
    for name in {name for step in kept.values() for name in step.vital} & kept.keys():
        kept[name] = (kept[name].original or kept[name]).model_copy(update={"optional": False})
    # A repair that stood in for an approved step must not lose that approval by being saved.
    authority = Authority(state)
    for name, step in kept.items():
        guarded = step.tool in step.guarded if step.tool else step.guarded
        if guarded or authority.needs_approval(step, step.tool):
            kept[name] = (step.original or step).model_copy(update={"approval": True})
    children: dict[str | None, list[StoredStep]] = {}
    for step in kept.values():
        children.setdefault(step.parent, []).append(step)
    return [_plain(_held_back(step, kept), children.get(name, ()), kept) for name, step in kept.items()]


def _is_expanded(step: StoredStep) -> bool:
    planned = step.strategy in _PLANNED_BY_A_MODEL or (step.expand and step.strategy in (None, "auto"))
    return planned and step.for_each is None


def _is_written_out(step: StoredStep, steps: Mapping[str, StoredStep]) -> bool:
    """Items, drafts, thoughts and the steps of a template are made anew in each run."""
    while step.parent is not None:
        step = steps[step.parent]
        if not _is_expanded(step):
            return False
    return True


def _held_back(stored: StoredStep, kept: Mapping[str, StoredStep]) -> StoredStep:
    """Make each child wait for what its parent waited for, including its approval and its condition."""
    step = stored.original or stored
    if step.parent is None or step.parent not in kept:
        return step
    parent = _held_back(kept[step.parent], kept)
    if any(kept[name].parent == step.parent for name in step.depends_on if name in kept):
        return step
    lists = ("depends_on", "soft_depends_on")
    waits = {key: list(dict.fromkeys([*getattr(step, key), *getattr(parent, key)])) for key in lists}
    when = f"({parent.when}) and ({step.when})" if parent.when and step.when else parent.when or step.when
    return step.model_copy(update=waits | {"approval": step.approval or parent.approval, "when": when})


def _plain(step: StoredStep, children: Sequence[StoredStep], kept: Mapping[str, StoredStep]) -> Step:
    fields = {name: getattr(step, name) for name in Step.model_fields}
    for key in ("depends_on", "soft_depends_on"):
        fields[key] = [name for name in fields[key] if name in kept]
    if step.parent is not None:
        fields["serves"] = None  # It served its parent's task, and not the goal.
    return Step(**fields | (_joining(step, children, fields["depends_on"]) if children else {}))


def _joining(step: StoredStep, children: Sequence[StoredStep], needs: list[str]) -> dict[str, object]:
    needed = {name for child in children for name in child.dependencies}
    last = [child.id for child in children if child.id not in needed]
    plain: dict[str, object] = {"expand": False, "strategy": None, "strategy_options": None}
    plain |= {"approval": False, "depends_on": [*needs, *last]}
    if len(last) == 1 and step.strategy != "progressive" and step.output_schema is None:
        return plain | {"task": None, "tools": None, "template": VALUE, "args": {"value": f"${{{last[0]}}}"}}
    task = f"The work for this task is done. Write its result from what you are given.\n{step.task}"
    return plain | {"task": task}
