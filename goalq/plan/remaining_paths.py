"""Orders steps so that the longest branch of a fan-out starts first."""

from collections.abc import Sequence
from statistics import median

from goalq.plan.graph import topological_order
from goalq.plan.models import Step


def longest_first(steps: Sequence[Step]) -> list[int]:
    """The steps' positions, by the length of the longest path that starts at each. Ties keep their order.

    A step with no `estimated_seconds` counts as the median of the others. With none, length is depth.
    """
    typical = median([step.estimated_seconds for step in steps if step.estimated_seconds] or [1])
    seconds = {
        step.id: typical if step.estimated_seconds is None else step.estimated_seconds for step in steps
    }
    needs = {step.id: step.dependencies for step in steps}
    after = dict.fromkeys(needs, 0.0)
    for name in reversed(topological_order(needs)):
        for needed in after.keys() & needs[name]:
            after[needed] = max(after[needed], seconds[name] + after[name])
    return sorted(range(len(steps)), key=lambda at: -seconds[steps[at].id] - after[steps[at].id])
