"""A rough count of the model calls and tokens that a plan will take, before any is made."""

from collections.abc import Sequence

from pydantic import BaseModel

from goalq.plan import Plan, Step
from goalq.plan.cycles import Edges

CALLS_PER_TASK = 2
ITEMS_PER_LIST = 10
PARTS_PER_EXPANSION = 3
PROMPT_TOKENS = 500
RESULT_TOKENS = 200

_EXPANDED_CALLS = 1 + PARTS_PER_EXPANSION * CALLS_PER_TASK
_CALLS_BY_STRATEGY = {
    "plan": _EXPANDED_CALLS,
    "hierarchical": _EXPANDED_CALLS,
    "progressive": _EXPANDED_CALLS + 1,
    "reflect": 2 * (CALLS_PER_TASK + 1),  # Two drafts, each judged.
    # By default three nodes are expanded, each of their three branches is judged, and the best is followed.
    "tree": 3 + 9 + CALLS_PER_TASK,
}

METHOD = (
    f"A guess for a run without failures: {CALLS_PER_TASK} calls a task (more with a strategy), none a tool "
    f"step, {ITEMS_PER_LIST} items a for_each over a result, {PARTS_PER_EXPANSION} parts an expanded step, "
    f"and 1 to join several last steps. A call reads {PROMPT_TOKENS} tokens of instructions, the goal, its "
    f"task and {RESULT_TOKENS} tokens a dependency, and writes {RESULT_TOKENS}. "
    "A template's steps are left out."
)


class Estimate(BaseModel):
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
    if len(last_steps) > 1 and any(step.task is not None for step in plan.steps):
        work.append((1, base + RESULT_TOKENS * len(last_steps)))
    calls = sum(count for count, _ in work)
    return Estimate(
        model_calls=calls,
        prompt_tokens=sum(count * tokens for count, tokens in work),
        completion_tokens=calls * RESULT_TOKENS,
    )


def calls_of(step: Step) -> int:
    if step.task is None:
        return 0
    each = _EXPANDED_CALLS if step.expand else _CALLS_BY_STRATEGY.get(step.strategy or "", CALLS_PER_TASK)
    if isinstance(step.for_each, list):
        return each * len(step.for_each)
    return each if step.for_each is None else each * ITEMS_PER_LIST


def _tokens(text: str | None) -> int:
    """Four bytes a token: four letters of English, or a little more than one Chinese character."""
    return len((text or "").encode(errors="replace")) // 4
