"""`reflect`: a critic judges a draft and a generator revises it, until the critic accepts."""

from collections.abc import Sequence
from typing import Any

from goalq.plan import StoredStep
from goalq_planner.prompting.sections import instructions
from goalq_planner.strategies.base import CALLS_PER_TASK, Expansion, StrategyContext, StrategyDefinition
from goalq_planner.strategies.children import expand_into, on_task
from goalq_planner.strategies.evaluators import model_child, read_verdict, tool_child

ROUNDS = 3

_CRITIQUE = {
    "type": "object",
    "properties": {"feedback": {"type": "string"}, "accept": {"type": "boolean"}},
    "required": ["accept"],
}


def reflect(turn: StrategyContext) -> Any:
    """Add a draft and its critique, or return the draft once it is accepted or the rounds are spent."""
    if turn.is_first:
        return _round(turn, 1)
    number, draft, critique = (turn.step.state[key] for key in ("round", "draft", "critique"))
    if critique is not None:
        verdict = read_verdict(turn.plan.results([critique])[critique])
        if not (verdict.accepted or verdict.score == 1):
            return _round(turn, number + 1, [draft, critique])
    return turn.plan.results([draft])[draft]


def _round(turn: StrategyContext, number: int, after: Sequence[str] = ()) -> Expansion:
    draft_id, critique_id = turn.ids_for([f"draft{number}", f"critique{number}"])
    task = f"{turn.step.task}\n\n{instructions('generator')}" if after else turn.step.task
    children = [on_task(turn, draft_id, after, task=task, role="generator", tool_access="read")]
    # The last revision is not judged, since nothing could come of the verdict.
    if judged := number <= (turn.options.rounds or ROUNDS):
        children.append(_critic(turn, critique_id, draft_id))
    return expand_into(
        turn, children, {"round": number, "draft": draft_id, "critique": critique_id if judged else None}
    )


def _critic(turn: StrategyContext, child_id: str, draft_id: str) -> StoredStep:
    if turn.options.evaluator is None:
        return model_child(
            turn, child_id, "critic", {"draft": draft_id}, after=[draft_id], output_schema=_CRITIQUE
        )
    child = tool_child(turn, child_id, turn.options.evaluator, {"candidate": None}, depends_on=[draft_id])
    # The draft is not written yet, so it is passed by reference.
    args = {key: f"${{{draft_id}}}" if key == "candidate" else value for key, value in child.args.items()}
    return child.model_copy(update={"args": args})


# Two drafts, each judged.
DEFINITIONS = [
    StrategyDefinition(
        "reflect", reflect, 2 * (CALLS_PER_TASK + 1), planner_hint=instructions("mark_reflect")
    )
]
