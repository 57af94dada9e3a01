"""`expand`, `plan` and `hierarchical`: a step is planned when it is ready, from the results so far."""

from dataclasses import replace
from functools import partial
from typing import Any

from goalq.goal import PlanState, StepStatus
from goalq_planner.answering import make_answer
from goalq_planner.asking import settle
from goalq_planner.strategies.marks import WIDTH
from goalq_planner.strategies.parts import wait_for
from goalq_planner.strategies.rewiring import PLANNED
from goalq_planner.strategies.subplans import as_parts, marks_for, question_for, read_steps
from goalq_planner.strategies.turn import Turn


def expand(turn: Turn) -> Any:
    if not turn.is_first:
        return _join(turn)
    marks = marks_for(turn, WIDTH)
    question = question_for(turn, turn.inputs, partial(read_steps, turn, marks))
    steps = settle(marks.offered_in(question), turn.ask)
    return wait_for(turn, as_parts(turn, steps), {PLANNED: True})


def _join(turn: Turn) -> Any:
    """The parts make the step's result by the rule by which steps make a goal's answer."""
    inputs = turn.around.inputs(turn.parts)
    steps = {part.id: part.model_copy(update={"parent": None}) for part in turn.around.steps(turn.parts)}
    statuses: dict[str, StepStatus] = {n: "failed" if n in inputs.errors else "completed" for n in steps}
    state = PlanState(version=0, steps=steps, statuses=statuses, errors=dict(inputs.errors))
    return make_answer(
        replace(turn.brief, goal=turn.task, output_schema=turn.step.output_schema), state, inputs, turn.ask
    )
