"""A rough count of the model calls and tokens that a plan will take, before any is made."""

from collections.abc import Sequence

from goalq.plan import Plan
from goalq.plan.cycles import Edges
from goalq.serialization.data_model import DataModel
from goalq_planner.answer.compose import answers_alone
from goalq_planner.strategies.base import CALLS_PER_TASK
from goalq_planner.strategies.hierarchical import EXPECTED_CHILDREN
from goalq_planner.strategies.registry import ITEMS_PER_LIST, calls_of

PROMPT_TOKENS = 500
RESULT_TOKENS = 200

METHOD = (
    f"A guess for a run without failures: {CALLS_PER_TASK} calls a task (more with a strategy), none a tool "
    f"step, {ITEMS_PER_LIST} items a for_each over a result, {EXPECTED_CHILDREN} children an expanded step, "
    f"and 1 to join several last steps. A call reads {PROMPT_TOKENS} tokens of instructions, the goal, its "
    f"task and {RESULT_TOKENS} tokens a dependency, and writes {RESULT_TOKENS}. "
    "A template's steps are left out."
)


class Estimate(DataModel):
    """A plan's expected model calls, tokens and cost, with the assumptions behind them."""

    model_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None = None
    """At the price of the steps' model, for a caller that knows it."""
    currency: str | None = None
    method: str = METHOD


def estimate(plan: Plan, edges: Edges, last_steps: Sequence[str]) -> Estimate:
    """Estimate a plan's model calls and tokens."""
    base = PROMPT_TOKENS + _tokens(plan.goal)
    work = [
        (calls_of(step), base + _tokens(step.task) + RESULT_TOKENS * len(edges[step.id]))
        for step in plan.steps
    ]
    if any(step.serves for step in plan.steps) and not answers_alone(plan.steps, last_steps):
        work.append((1, base + RESULT_TOKENS * len(plan.steps)))
    elif len(last_steps) > 1 and any(step.task is not None for step in plan.steps):
        work.append((1, base + RESULT_TOKENS * len(last_steps)))
    calls = sum(count for count, _ in work)
    return Estimate(
        model_calls=calls,
        prompt_tokens=sum(count * tokens for count, tokens in work),
        completion_tokens=calls * RESULT_TOKENS,
    )


def _tokens(text: str | None) -> int:
    """Four bytes a token: four letters of English, or a little more than one Chinese character."""
    return len((text or "").encode(errors="replace")) // 4
