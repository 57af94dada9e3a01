"""Makes the steps that are added to a finished plan safe, since they rest on a model's judgement alone."""

from collections.abc import Sequence

from goalq.goal import SideEffect
from goalq.plan import StoredStep
from goalq.plan.state import PlanState
from goalq_planner.strategies.children import contained


def as_additions(
    steps: Sequence[StoredStep], state: PlanState, effects: Sequence[SideEffect]
) -> list[StoredStep]:
    """Return the steps so that they cannot fail the goal, nor redo a side effect without approval.

    The goal's ledger stops only an identical call, and a second email is seldom worded like the first.
    """
    calls = [
        (effect.tool, effect.args)
        for effect in effects
        if effect.effect != "idempotent" or effect.rejected_by
    ]
    used = {tool for tool, _ in calls}
    # As written too: the ledger holds a reference's value, and a new step has only the reference.
    calls += [(step.tool, step.args) for step in state.steps.values() if step.tool and step.tool in used]

    def guard(step: StoredStep) -> StoredStep:
        alike = {
            tool
            for tool, args in calls
            if tool != step.tool or not step.args or any(pair in args.items() for pair in step.args.items())
        }
        return step.model_copy(update={"guarded": sorted({*step.guarded, *alike})})

    return contained([guard(step) for step in steps])
