"""`progressive`: plan a few steps, look at their results, and then plan more or finish."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from goalq.jsontext import as_text, dumps
from goalq.plan import Step
from goalq_planner.asking import Question, Unusable, settle
from goalq_planner.json_in_text import BrokenJson, json_values
from goalq_planner.prompting import instructions, section
from goalq_planner.results import read_result_text
from goalq_planner.strategies.marks import Marks
from goalq_planner.strategies.parts import wait_for
from goalq_planner.strategies.rewiring import PLANNED
from goalq_planner.strategies.subplans import as_parts, marks_for, question_for, read_steps
from goalq_planner.strategies.turn import Turn, needs

ROUNDS = 10
WIDTH = 5


@dataclass(frozen=True)
class _Finished:
    result: Any


def progressive(turn: Turn) -> Any:
    decided = settle(_question(turn), turn.ask)
    if isinstance(decided, _Finished):
        return decided.result
    now = [_first_ready(decided)] if turn.options.look_after_each_step else decided
    later = [step.model_dump(exclude_defaults=True) for step in decided if step not in now]
    state = {PLANNED: True, "round": turn.step.state.get("round", 0) + 1, "later": later}
    return wait_for(turn, as_parts(turn, now), state, also=turn.parts)


def _question(turn: Turn) -> Question[Any]:
    marks = marks_for(turn, WIDTH)
    if turn.is_first:
        question = question_for(turn, turn.inputs, partial(read_steps, turn, marks))
        return marks.offered_in(question, instructions("progressive"))
    must_finish = turn.step.state["round"] >= (turn.options.rounds or ROUNDS)
    later = section(
        "Steps that you planned and that have not run", "\n".join(map(dumps, turn.step.state["later"]))
    )
    notes = [instructions("reviser_last")] if must_finish else [later, instructions("reviser")]
    read = partial(_read, turn, None if must_finish else marks)
    revising = marks.offered_in(question_for(turn, turn.around.inputs(needs(turn.step)), read, *notes))
    # The plan's schema would leave no way to finish.
    return replace(revising, role="reviser", wanted="reply", schema=None)


def _read(turn: Turn, marks: Marks | None, content: str) -> list[Step] | _Finished:
    try:
        replies = [value for value in json_values(content) if isinstance(value, dict)]
    except BrokenJson as error:
        raise Unusable(str(error)) from error
    reply = replies[-1] if replies else {}
    if reply.get("answer") is not None and not reply.get("steps"):
        return _finished(reply["answer"], turn.step.output_schema)
    if marks is None:
        raise Unusable('No round is left for more steps; reply with {"answer":...}.')
    if not reply.get("steps"):
        raise Unusable('Reply with {"answer":...} to finish, or with {"steps":[...]} to go on.')
    return read_steps(turn, marks, content)


def _finished(answer: Any, schema: dict[str, Any] | None) -> _Finished:
    result, faults = read_result_text(as_text(answer), schema)
    if faults:
        raise Unusable(*faults)
    return _Finished(answer if schema is None else result)


def _first_ready(steps: Sequence[Step]) -> Step:
    ids = {step.id for step in steps}
    return next(step for step in steps if ids.isdisjoint([*step.depends_on, *step.soft_depends_on]))
