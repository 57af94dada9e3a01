"""Saves experience inside the job that decides a goal's end, so that a crash loses none."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from goalq.errors import JobFailed
from goalq.experience import Experience
from goalq.review import Replan
from goalq.store import experience, metadata_index
from goalq.store.goals import queries
from goalq.store.history import review
from goalq.store.records import step_job
from goalq.transcript import Called, Failed
from goalq_planner.answer.compose import Answer
from goalq_planner.lessons import CAUSES_TOLD, LessonWriter
from goalq_workers.job.job import Job

log = logging.getLogger(__name__)

Work = Callable[[Job], Any]

REPLANS_READ = 10


def recording_experience(work: Work) -> Work:
    """Wrap the answer or replan handler so that it saves experience when it ends the goal."""

    def run(job: Job) -> Any:
        if not job.uses_experience:
            return work(job)
        try:
            result = work(job)
        except JobFailed:
            _learn(job, succeeded=False)
            raise
        if isinstance(result, Answer):
            _learn(job, succeeded=not result.missing)
        return result

    return run


def _learn(job: Job, *, succeeded: bool) -> None:
    try:
        if entries := _taught(job, succeeded):
            tags = [metadata_index.tag(job.goal.tenant, *pair) for pair in job.spec.metadata.items()]
            experience.put(job.store, job.goal.tenant, entries, tags)
    except Exception:  # A goal that has done its work must not fail over its notes.
        log.exception("Nothing was learned from goal %s.", job.goal.id)


def _taught(job: Job, succeeded: bool) -> list[Experience]:
    teacher = LessonWriter(job.goal.id, job.spec.goal, job.spec.metadata)
    state = queries.plan_state(job.store, job.goal.id)
    if job.goal.untrusted or job.untrusted:  # A lesson quotes errors, which other goals would then trust.
        return list(teacher.plan(state)) if succeeded and not state.exposed else []
    replans = review.replans_of(job.store, job.goal.id, state)[-REPLANS_READ:] if state.version > 1 else []
    lines = [*teacher.dead_ends(state), *teacher.repairs(replans, state, _failed_calls(job, replans))]
    return [*teacher.lesson(lines), *(teacher.plan(state) if succeeded else ())]


def _failed_calls(job: Job, replans: Sequence[Replan]) -> dict[tuple[str, str], Called]:
    """By step and error. A patch overwrites a step's definition, but its transcript keeps the call."""
    calls = {}
    for name in {cause.step for replan in replans for cause in replan.causes[:CAUSES_TOLD]}:
        last = None
        for entry in queries.transcript(job.store, job.goal.id, step_job(name)):
            if isinstance(entry, Failed) and last:
                calls[name, entry.error], last = last, None
            elif isinstance(entry, Called):
                last = entry
    return calls
