"""Builds the child steps that propose and judge: a model in a role, or the user's own `read` tool."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from goalq.errors import JobFailed
from goalq.plan import StoredStep
from goalq.serialization.json_codec import as_text
from goalq.validation import describe_value
from goalq_planner.prompting.sections import instructions
from goalq_planner.strategies.base import StrategyContext
from goalq_planner.strategies.children import on_task


@dataclass(frozen=True)
class Verdict:
    """An evaluator's judgement of a draft or a thought, with a score from 0 to 1."""

    score: float
    accepted: bool = False
    """The draft is good enough, or the thought solves the task."""
    feedback: str = ""


def read_verdict(value: Any) -> Verdict:
    """Read an evaluator's result, which is a score or an object. Raises JobFailed if it is neither."""
    fields = value if isinstance(value, dict) else {"score": value}
    accepted = fields.get("accept", fields.get("solved"))
    score = fields.get("score", accepted)
    if not isinstance(score, int | float) or not 0 <= score <= 1 or not isinstance(accepted, bool | None):
        raise JobFailed(
            "bad_verdict",
            "An evaluator must return a score from 0 to 1, or an object with a score, "
            f"accept (true or false) and feedback; it returned {describe_value(value)}.",
        )
    return Verdict(float(score), bool(accepted), as_text(fields.get("feedback") or ""))


def model_child(
    turn: StrategyContext, child_id: str, role: str, data: Mapping[str, Any], **fields: Any
) -> StoredStep:
    """Return a child in which a model plays `role`. The role's prompt refers to `data` as `${$name}`."""
    prompt = instructions(role)
    task = f"{prompt}\n\nThe task: {turn.step.task}"
    if turn.step.expected_output:
        task += f"\nIts expected output: {turn.step.expected_output}"
    bound = turn.step.bound | {f"${name}": value for name, value in data.items() if f"${{${name}}}" in prompt}
    access = "read" if role == "proposer" else "none"
    return on_task(
        turn, child_id, task=task, role=role, tool_access=access, bound=bound, expected_output=None, **fields
    )


def tool_child(
    turn: StrategyContext, child_id: str, name: str, data: Mapping[str, Any], **fields: Any
) -> StoredStep:
    """Return a child that calls a `read` tool.

    The tool is given those of `data`, `task`, `goal` and `context` that it has parameters for.
    """
    tool = turn.goal_context.toolbox.tools.get(name)
    if tool is None or tool.effect != "read":
        problem = "this step has no such tool" if tool is None else f"its effect is {tool.effect!r}"
        raise JobFailed("bad_strategy", f"strategy_options needs {name!r} to be a read tool, but {problem}.")
    offered = {
        "task": turn.task,
        "goal": turn.goal_context.goal,
        "context": turn.goal_context.context,
        **data,
    }
    taken = [key for key in tool.parameters.get("properties", ()) if key in offered]
    args = {key: f"${{${key}}}" for key in taken}
    bound = {f"${key}": offered[key] for key in taken}
    return StoredStep(
        id=child_id, tool=name, args=args, bound=bound, author="planner", tool_access="read", **fields
    )
