"""`expand`, `plan` and `hierarchical`: a step is planned when it is ready, from the results so far."""

from dataclasses import replace
from functools import partial
from typing import Any

from goalq.plan.state import PlanState, StepStatus
from goalq_planner.answer.compose import make_answer
from goalq_planner.prompting.structured_output import ask_until_valid
from goalq_planner.strategies.base import CALLS_PER_TASK, PLANNED, StrategyContext, StrategyDefinition
from goalq_planner.strategies.children import expand_into
from goalq_planner.strategies.planner_options import WIDTH
from goalq_planner.strategies.subplans import as_children, options_for, read_steps, subplan_request

EXPECTED_CHILDREN = 3
MODEL_CALLS = 1 + EXPECTED_CHILDREN * CALLS_PER_TASK


def expand(turn: StrategyContext) -> Any:
    """Plan the step's task into child steps, and join their results once they have ended."""
    if not turn.is_first:
        return _join(turn)
    marks = options_for(turn, WIDTH)
    question = subplan_request(turn, turn.inputs, partial(read_steps, turn, marks))
    steps = ask_until_valid(marks.offered_in(question), turn.ask)
    return expand_into(turn, as_children(turn, steps), {PLANNED: True})


def _join(turn: StrategyContext) -> Any:
    """The parts make the step's result by the rule by which steps make a goal's answer."""
    inputs = turn.plan.inputs(turn.parts)
    # A person's plan may refer to fields of the result, which a model's retelling would lose.
    update = {"parent": None} | ({"serves": None} if turn.step.author == "person" else {})
    steps = {part.id: part.model_copy(update=update) for part in turn.plan.steps(turn.parts)}
    statuses: dict[str, StepStatus] = {n: "failed" if n in inputs.errors else "completed" for n in steps}
    statuses |= dict.fromkeys(inputs.skipped, "skipped")
    state = PlanState(
        version=0, steps=steps, statuses=statuses, errors=dict(inputs.errors), not_taken=list(inputs.skipped)
    )
    brief = replace(turn.brief, goal=turn.task, output_schema=turn.step.output_schema)
    return make_answer(brief, state, inputs, turn.ask).value


DEFINITIONS = [
    StrategyDefinition("plan", expand, MODEL_CALLS, uses_planner=True),
    StrategyDefinition("hierarchical", expand, MODEL_CALLS, uses_planner=True),
]
