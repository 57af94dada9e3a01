"""`expand`, `plan` and `hierarchical`: a step is planned when it is ready, from the results so far."""

from dataclasses import replace
from functools import partial
from typing import Any

from goalq.plan.state import PlanState, StepStatus
from goalq_planner.answer.compose import make_answer
from goalq_planner.prompting.structured_output import ask_until_valid
from goalq_planner.strategies.base import PLANNED, StrategyContext
from goalq_planner.strategies.children import expand_into
from goalq_planner.strategies.planner_options import WIDTH
from goalq_planner.strategies.subplans import as_children, options_for, read_steps, subplan_request


def expand(turn: StrategyContext) -> Any:
    if not turn.is_first:
        return _join(turn)
    marks = options_for(turn, WIDTH)
    question = subplan_request(turn, turn.inputs, partial(read_steps, turn, marks))
    steps = ask_until_valid(marks.offered_in(question), turn.ask)
    return expand_into(turn, as_children(turn, steps), {PLANNED: True})


def _join(turn: StrategyContext) -> Any:
    """The parts make the step's result by the rule by which steps make a goal's answer."""
    inputs = turn.plan.inputs(turn.parts)
    steps = {part.id: part.model_copy(update={"parent": None}) for part in turn.plan.steps(turn.parts)}
    statuses: dict[str, StepStatus] = {n: "failed" if n in inputs.errors else "completed" for n in steps}
    statuses |= dict.fromkeys(inputs.skipped, "skipped")
    state = PlanState(
        version=0, steps=steps, statuses=statuses, errors=dict(inputs.errors), not_taken=list(inputs.skipped)
    )
    return make_answer(
        replace(turn.brief, goal=turn.task, output_schema=turn.step.output_schema), state, inputs, turn.ask
    )
