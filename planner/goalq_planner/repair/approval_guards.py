"""Keeps a repair from bypassing an approval."""

from collections.abc import Iterable, Sequence

from goalq.goal import SideEffect
from goalq.plan import Patch, StoredStep
from goalq.plan.state import PlanState
from goalq.tools.toolbox import Toolbox
from goalq_planner.answer.superseded import with_superseded
from goalq_planner.repair.inherit import inherit_from_replaced
from goalq_planner.stored_steps import to_stored_steps


def to_stored_repair(
    patch: Patch, state: PlanState, effects: Sequence[SideEffect], toolbox: Toolbox, also: Iterable[str] = ()
) -> list[StoredStep]:
    """Convert a patch's steps to their stored form, keeping approvals that it drops or renames.

    `also` names further tools that its steps may call only with approval.
    """
    guarded = {*also, *(effect.tool for effect in effects if effect.outcome == "rejected")}
    for step in state.steps.values():
        guarded.update(step.guarded, [step.tool] if step.approval and step.tool else [])
    touched = {*patch.remove, *(step.id for step in patch.steps), *state.failures}
    # Which tools an approved task would have used is not known, so every tool with an effect is guarded.
    task_bypassed = any(s.approval and not s.tool and name in touched for name, s in state.steps.items())
    if task_bypassed:
        guarded.update(name for name, tool in toolbox.tools.items() if tool.effect != "read")

    def guard(step: StoredStep) -> StoredStep:
        replaced = state.steps.get(step.id)
        same_kind = replaced and replaced.approval and replaced.tool == step.tool
        update = {"approval": step.approval or bool(same_kind), "guarded": sorted(guarded)}
        return step.model_copy(update=update)

    steps = [guard(step) for step in to_stored_steps(patch.steps, "replanner", toolbox, state.steps)]
    return with_superseded(inherit_from_replaced(steps, state), patch.remove, state)
