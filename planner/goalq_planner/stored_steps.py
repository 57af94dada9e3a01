"""Checked steps, made ready for the store."""

from collections.abc import Collection, Mapping, Sequence

from goalq.plan import Author, Step, StoredStep
from goalq.plan.references import with_implied
from goalq.tools.toolbox import Toolbox


def to_stored_steps(
    steps: Sequence[Step], author: Author, toolbox: Toolbox, known: Collection[str] = ()
) -> list[StoredStep]:
    """Convert validated steps to their stored form. `known` holds the ids that the plan already has."""
    ids = {*known, *(step.id for step in steps)}
    queues = {name: agent.queue for name, agent in toolbox.agents.items()}
    return [
        StoredStep(
            **{**vars(with_implied(step, ids)), "author": author, "queue": queues.get(step.agent or "")}
        )
        for step in steps
    ]


def with_joins(
    steps: Sequence[StoredStep], known: Mapping[str, StoredStep], failed: Collection[str] = ()
) -> list[StoredStep]:
    """Mark the branches that a model's steps follow, so that a failure there is repaired first.

    Planners are taught `soft_depends_on` for steps that may not run, and `optional` for those that may fail.
    A patch can still go on without a step that has `failed`, and keeps what a person's step could do without.
    """
    written = {step.id: step for step in steps}
    plan = {**known, **written}

    def joins(step: StoredStep) -> list[str]:
        old = known.get(step.id)
        may_fail = {*failed} - written.keys() | ({*old.soft_depends_on} - {*old.joins} if old else set())
        return [name for name in step.soft_depends_on if name not in may_fail and _in_branch(name, plan)]

    return [
        step.model_copy(update={"joins": joins(step)}) if step.soft_depends_on else step for step in steps
    ]


def _in_branch(first: str, plan: Mapping[str, StoredStep]) -> bool:
    """Whether a condition or an empty list can leave the step with nothing to do."""
    pending, seen = [first], {first}
    while pending:
        if step := plan.get(pending.pop()):
            if step.when or step.for_each is not None:
                return True
            pending += {*step.depends_on} - seen
            seen.update(step.depends_on)
    return False
