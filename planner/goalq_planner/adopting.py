"""Checked steps, made ready for the store."""

from collections.abc import Collection, Sequence

from goalq.goal import Effect, PlanState
from goalq.plan import Author, Patch, Step, StoredStep
from goalq.references import with_implied
from goalq.tools.toolbox import Toolbox
from goalq_planner.strategies.mending import mended


def adopt(
    steps: Sequence[Step], author: Author, toolbox: Toolbox, known: Collection[str] = ()
) -> list[StoredStep]:
    """`known` holds the ids that the plan already has."""
    ids = {*known, *(step.id for step in steps)}
    queues = {name: agent.queue for name, agent in toolbox.agents.items()}
    return [
        StoredStep(
            **{**dict(with_implied(step, ids)), "author": author, "queue": queues.get(step.agent or "")}
        )
        for step in steps
    ]


def adopt_repair(
    patch: Patch, state: PlanState, effects: Sequence[Effect], toolbox: Toolbox
) -> list[StoredStep]:
    """A replanner's steps, which cannot go round an approval by dropping it or by renaming its step."""
    guarded = {effect.tool for effect in effects if effect.outcome == "rejected"}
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

    steps = [guard(step) for step in adopt(patch.steps, "replanner", toolbox, state.steps)]
    return mended(steps, state)
