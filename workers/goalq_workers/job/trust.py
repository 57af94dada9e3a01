"""Follows untrusted text through a goal. A job that may have read any is marked, with the first source.

The mark passes to the job's dependants here, and to the steps that it writes in `lib/origins.lua`.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from goalq.plan import StoredStep
from goalq.store.goals import queries
from goalq.store.records import JobRecord, step_job
from goalq.tools.base import Tool
from goalq.transcript import Returned
from goalq_workers.job.job import Job

INPUT = "the untrusted_input"
COMPUTING_TOOLS = ("calculator", "run_code")
"""Their results are whatever their caller wants, so they are no more trusted than it is."""
_READING_BACK = ("read_file", "list_files", "wait_for")


def result(tool: str, step: str) -> str:
    """Name a tool's result as a source."""
    return f"the result of {tool} in step {step!r}"


def message(number: int) -> str:
    """Name a message as a source."""
    return f"the untrusted message {number}"


def inherit(job: Job) -> None:
    """Mark a step that comes after one which is marked."""
    names = job.step.dependencies if job.step and job.goal.untrusted and not job.untrusted else []
    seen = set(names)
    while names:
        jobs, steps = queries.step_parts(job.store, job.goal.id, names, "jobs", "steps")
        records = [JobRecord.model_validate_json(record or "") for record in jobs]
        job.read_untrusted(next(filter(None, (record.untrusted for record in records)), None))
        # A step that was skipped never took its own dependencies' marks.
        skipped = [step for record, step in zip(records, steps, strict=True) if not record.started_at]
        before = {
            n for step in skipped for n in StoredStep.model_validate(json.loads(step or "")).dependencies
        }
        names = [] if job.untrusted else list(before - seen)
        seen |= before


def before_model_call(job: Job, messages: Sequence[Mapping[str, Any]]) -> None:
    """Mark a job whose prompts hold untrusted text, as every prompt of its goal does."""
    job.read_untrusted(job.spec.untrusted_input and INPUT)
    for number, note in enumerate(messages, 1):
        job.read_untrusted(message(number) if note.get("untrusted") else None)
    if job.followed and any(goal.untrusted for goal in (job.followed, *job.followed.before)):
        job.read_untrusted("the earlier goals of its conversation")


def is_untrusted(job: Job, tool: Tool) -> bool:
    """Whether the results of the tool are untrusted."""
    return tool.untrusted or (tool.name in _READING_BACK and may_come_back(job))


def may_come_back(job: Job) -> bool:
    """Whether the goal may have put untrusted text in a file or a signal, and so may get it back."""
    return bool(job.untrusted or job.goal.untrusted or queries.record(job.store, job.goal.id).untrusted)


def is_exposed(job: Job, step: str | None) -> bool:
    """Whether the step, which saved a file, may have read untrusted text."""
    return step is not None and bool(queries.job_record(job.store, job.goal.id, step_job(step)).untrusted)


def mark(job: Job, end: Returned) -> None:
    """Mark the end of a call as untrusted, and so its job, before that end is recorded."""
    end.untrusted = True
    job.read_untrusted(result(end.tool, job.step.id if job.step else job.record.name))
