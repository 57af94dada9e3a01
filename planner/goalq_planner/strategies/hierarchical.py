"""`expand`, `plan` and `hierarchical`: a step is planned when it is ready, from the results so far."""

from dataclasses import replace
from typing import Any

from goalq.plan.state import PlanState, StepStatus
from goalq_planner.answer.compose import make_answer
from goalq_planner.prompting.structured_output import ask_until_valid
from goalq_planner.strategies.base import CALLS_PER_TASK, PLANNED, StrategyContext, StrategyDefinition
from goalq_planner.strategies.children import expand_into
from goalq_planner.strategies.planner_options import WIDTH
from goalq_planner.strategies.subplans import as_children, subplan_request

EXPECTED_CHILDREN = 3
MODEL_CALLS = 1 + EXPECTED_CHILDREN * CALLS_PER_TASK


def expand(turn: StrategyContext) -> Any:
    """Plan the step's task into child steps, and join their results once they have ended."""
    if not turn.is_first:
        return _join(turn)
    steps = ask_until_valid(subplan_request(turn, turn.inputs, WIDTH), turn.call_model)
    return expand_into(turn, as_children(turn, steps), {PLANNED: True})


def _join(turn: StrategyContext) -> Any:
    """Combine the children's results into the step's, in the way that steps make a goal's answer."""
    inputs = turn.plan.inputs(turn.children)
    # A person's plan may refer to fields of the result, which a model's retelling would lose.
    update = {"parent": None} | ({"serves": None} if turn.step.author == "person" else {})
    steps = {child.id: child.model_copy(update=update) for child in turn.plan.steps(turn.children)}
    statuses: dict[str, StepStatus] = {n: "failed" if n in inputs.errors else "completed" for n in steps}
    statuses |= dict.fromkeys(inputs.skipped, "skipped")
    state = PlanState(
        version=0, steps=steps, statuses=statuses, errors=dict(inputs.errors), not_taken=list(inputs.skipped)
    )
    goal_context = replace(turn.goal_context, goal=turn.task, output_schema=turn.step.output_schema)
    return make_answer(goal_context, state, inputs, turn.call_model, turn.plan.record(turn.children))


DEFINITIONS = [
    StrategyDefinition("plan", expand, MODEL_CALLS, uses_planner=True),
    StrategyDefinition("hierarchical", expand, MODEL_CALLS, uses_planner=True),
]
