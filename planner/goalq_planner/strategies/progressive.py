"""`progressive`: plan a few steps, look at their results, and then plan more or finish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from goalq.plan import Step
from goalq.serialization.json_codec import as_text, dumps
from goalq_planner.answer.compose import Answer, worked_on
from goalq_planner.parsing.declines import raise_if_declined
from goalq_planner.parsing.extract_json import BrokenJson, json_values
from goalq_planner.parsing.results import read_result_text
from goalq_planner.prompting.sections import instructions, section
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest, ask_until_valid
from goalq_planner.strategies.base import PLANNED, StrategyContext, StrategyDefinition
from goalq_planner.strategies.children import expand_into
from goalq_planner.strategies.hierarchical import MODEL_CALLS
from goalq_planner.strategies.subplans import as_children, subplan_request, unread_in

ROUNDS = 10
WIDTH = 5


@dataclass(frozen=True)
class _Finished:
    result: Any


def progressive(turn: StrategyContext) -> Any:
    """Return the next few child steps, or the result once the model says that it has one."""
    decided = ask_until_valid(_request(turn), turn.call_model)
    if isinstance(decided, _Finished):
        shown = turn.step.dependencies
        read = worked_on(turn.plan.steps(turn.children), shown)
        return Answer(decided.result, unread=unread_in(turn.plan.inputs(shown), read))
    now = [_first_ready(decided)] if turn.options.look_after_each_step else decided
    later = [step.model_dump(exclude_defaults=True) for step in decided if step not in now]
    state = {PLANNED: True, "round": turn.step.state.get("round", 0) + 1, "later": later}
    return expand_into(turn, as_children(turn, now), state, also=turn.children)


def _request(turn: StrategyContext) -> StructuredRequest[Any]:
    if turn.is_first:
        return subplan_request(turn, turn.inputs, WIDTH, rules=[instructions("progressive")])
    must_finish = turn.step.state["round"] >= (turn.options.rounds or ROUNDS)
    later = section(
        "Steps that you planned and that have not run", "\n".join(map(dumps, turn.step.state["later"]))
    )
    notes = [instructions("reviser_last")] if must_finish else [later, instructions("reviser")]
    revising = subplan_request(turn, turn.plan.inputs(turn.step.dependencies), WIDTH, *notes)
    read = partial(_read, turn, None if must_finish else revising.read)
    # The plan's schema would leave no way to finish.
    return replace(revising, role="reviser", wanted="reply", read=read, schema=None)


def _read(turn: StrategyContext, read_steps: Callable[[str], list[Step]] | None, content: str) -> Any:
    try:
        replies = [value for value in json_values(content) if isinstance(value, dict)]
    except BrokenJson as error:
        raise InvalidReply(str(error)) from error
    reply = replies[-1] if replies else {}
    if reply.get("answer") is not None and not reply.get("steps"):
        return _finished(reply["answer"], turn.step.output_schema)
    if not reply.get("steps"):
        raise_if_declined(reply)
    if read_steps is None:
        raise InvalidReply('No round is left for more steps; reply with {"answer":...}.')
    if not (reply.get("steps") or reply.get("remove")):
        raise InvalidReply('Reply with {"answer":...} to finish, or with {"steps":[...]} to go on.')
    return read_steps(content)


def _finished(answer: Any, schema: dict[str, Any] | None) -> _Finished:
    result, faults = read_result_text(as_text(answer), schema)
    if faults:
        raise InvalidReply(*faults)
    return _Finished(answer if schema is None else result)


def _first_ready(steps: Sequence[Step]) -> Step:
    ids = {step.id for step in steps}
    return next(step for step in steps if ids.isdisjoint(step.dependencies))


DEFINITIONS = [StrategyDefinition("progressive", progressive, MODEL_CALLS + 1)]
