"""Checked steps, made ready for the store."""

from collections.abc import Collection, Sequence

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
            **{**dict(with_implied(step, ids)), "author": author, "queue": queues.get(step.agent or "")}
        )
        for step in steps
    ]
