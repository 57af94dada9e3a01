"""Checking a step's result with the user's function or a model, before it counts as completed."""

from contextlib import suppress
from typing import Any

from goalq.errors import JobFailed
from goalq.jsontext import as_text
from goalq.plan import StoredStep
from goalq_planner.fitting import clip
from goalq_planner.verifying import Attempt, fault_in, reflect
from goalq_workers.asking import Asker
from goalq_workers.calling import Request, call_tool
from goalq_workers.inputs import purpose
from goalq_workers.job import Job

POOR_QUALITY = "poor_quality"
QUALITY_RETRIES = 2
BY_MODEL = "model"


def verify(job: Job, step: StoredStep, result: Any) -> None:
    """Raises JobFailed, with a reflection for the next attempt if the step gets one."""
    checker = step.verify or (BY_MODEL if job.spec.verify and step.task and step.expected_output else None)
    if checker is None:
        return
    attempt, ask = Attempt(job.spec.goal, purpose(step), step.expected_output, result), Asker(job)
    fault = fault_in(attempt, ask) if checker == BY_MODEL else _fault_by_tool(job, checker, attempt)
    if fault is None:
        return
    message = f"The result failed its check: {clip(fault, 1000)}"
    if job.record.retried < retries_allowed(job, POOR_QUALITY) and step.task:
        # The fault alone will do if the model has no reflection to give.
        with suppress(JobFailed):
            message += f"\nReflection: {clip(reflect(attempt, fault, ask), 1500)}"
    raise JobFailed(POOR_QUALITY, message)


def retries_allowed(job: Job, code: str) -> int:
    if job.step is None:
        return 0
    own = job.spec.step_retries if job.step.retries is None else job.step.retries
    return max(own, QUALITY_RETRIES) if code == POOR_QUALITY and job.step.task else own


def _fault_by_tool(job: Job, name: str, attempt: Attempt) -> str | None:
    """The tool returns True or nothing for a good result, and otherwise False or what is wrong."""
    # An agent's list limits what its model may call, not who checks it.
    tools = job.runtime.toolbox.only(job.spec.tools)
    takes = tools.tools[name].parameters["properties"] if name in tools.tools else ()
    offered = {"result": attempt.result, "expected": attempt.expected, "task": attempt.task}
    args = {key: value for key, value in offered.items() if key in takes}
    returned = call_tool(job, Request("verify", name, args), tools)
    if returned.error is not None:
        return returned.error
    if returned.result is False:
        return f"{name} refused it."
    return None if returned.result is True or not returned.result else as_text(returned.result)
