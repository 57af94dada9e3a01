"""Checking a step's result with the user's function or a model, before it counts as completed."""

from contextlib import suppress
from typing import Any

from goalq.errors import JobFailed
from goalq.plan import StoredStep
from goalq.serialization.json_codec import as_text
from goalq_planner.prompting.truncate import clip
from goalq_planner.strategies.tree.search import BEST_PATH
from goalq_planner.verify import Attempt, fault_in, reflect
from goalq_workers.job.context.inputs import purpose
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls.roles import role_model_call
from goalq_workers.job.tool_calls.tool_call import ToolCallRequest, call_tool

POOR_QUALITY = "poor_quality"
QUALITY_RETRIES = 2
BY_MODEL = "model"
# A step with children would only read their results again, and fail in the same way.
_SETTLED = {"part_failed", "items_failed", "not_a_list", "too_few_items", "search_failed", "bad_strategy"}


def verify(job: Job, step: StoredStep, result: Any) -> None:
    """Check a step's result.

    Raises JobFailed, with a reflection for the next attempt if there will be one.
    """
    checker = _checker(job, step)
    if checker is None:
        return
    attempt = Attempt(job.spec.goal, purpose(step), step.expected_output, result)
    call_model = role_model_call(job)
    fault = fault_in(attempt, call_model) if checker == BY_MODEL else _fault_by_tool(job, checker, attempt)
    if fault is None:
        return
    message = f"The result failed its check: {clip(fault, 1000)}"
    if job.record.retried < retries_allowed(job, POOR_QUALITY) and step.task:
        # The fault alone will do if the model has no reflection to give.
        with suppress(JobFailed):
            message += f"\nReflection: {clip(reflect(attempt, fault, call_model), 1500)}"
    raise JobFailed(POOR_QUALITY, message)


def retries_allowed(job: Job, code: str) -> int:
    """Return how many times the job may be retried after this kind of error."""
    if job.step is None or code in _SETTLED:
        return 0
    own = job.spec.step_retries if job.step.retries is None else job.step.retries
    return max(own, QUALITY_RETRIES) if code == POOR_QUALITY and job.step.task else own


def _checker(job: Job, step: StoredStep) -> str | None:
    """Items are checked and not their list; a step is checked and not the drafts and thoughts behind it."""
    if step.for_each is not None:
        return None
    is_own_work = step.task and step.role == "step" and BEST_PATH not in step.bound
    return step.verify or (BY_MODEL if job.spec.verify and is_own_work else None)


def _fault_by_tool(job: Job, name: str, attempt: Attempt) -> str | None:
    """The tool returns True or nothing for a good result, and otherwise False or what is wrong."""
    # An agent's list limits what its model may call, not who checks it.
    tools = job.runtime.toolbox.only(job.spec.tools)
    takes = tools.tools[name].parameters["properties"] if name in tools.tools else ()
    offered = {"result": attempt.result, "expected": attempt.expected, "task": attempt.task}
    args = {key: value for key, value in offered.items() if key in takes}
    returned = call_tool(job, ToolCallRequest("verify", name, args), tools)
    if returned.error is not None:
        return returned.error
    if returned.result == 0:  # False, or a score.
        return f"{name} refused it."
    return None if returned.result is True or not returned.result else as_text(returned.result)
