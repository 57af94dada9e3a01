"""Runs one offered job, from its claim to its end. Recovery uses this same path."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal
from uuid import uuid4

from redis import exceptions as redis_errors

from goalq.errors import ArchiveUnavailable, GoalqError, JobFailed, describe_error
from goalq.logs import logging_ids
from goalq.store import usage
from goalq.store.jobs.defaults import with_defaults
from goalq.store.jobs.fencing import GoalEnded, LeaseLost, PlanUnfinished
from goalq.store.jobs.lease import ARCHIVE_PAUSE_SECONDS, Lease, Offer, Refused
from goalq.store.jobs.plan_changes import PlanChange, StalePlan
from goalq.store.records import ANSWER, NOTICE, PLAN, REPLAN, STEP, UNDO, PendingDecision, kind_of, step_of
from goalq.transcript import Decided, Failed
from goalq.usage import usage_options
from goalq_planner.answer.compose import Answer
from goalq_planner.prompting.truncate import clip
from goalq_workers.handlers import answer, notify, plan, replan, step, undo
from goalq_workers.handlers.record_experience import recording_experience
from goalq_workers.handlers.verify import retries_allowed, verify
from goalq_workers.job import revisions
from goalq_workers.job.interrupts import AbortGoal, Delay, NeedsDecision, SkipStep, Suspend, backoff
from goalq_workers.job.job import Job
from goalq_workers.runtime import Runtime

log = logging.getLogger(__name__)

# Each returns its result, or a PlanChange; or raises an Interrupt or JobFailed.
WORK: dict[str, Callable[[Job], Any]] = {
    PLAN: plan.run,
    STEP: step.run,
    REPLAN: recording_experience(replan.run),
    ANSWER: recording_experience(answer.run),
    UNDO: undo.run,
    NOTICE: notify.run,
}
CRASHES_BEFORE_ISOLATION = 2
ERROR_CHARACTERS = 4000
# Another attempt would meet the same end, or repeat a call that did run.
NOT_RETRIED = {
    "bad_condition",
    "content_filter",
    "rejected",
    "worker_lost",
    "no_json_form",
    "result_too_large",
    "bad_arguments",
    "bad_reference",
    "unknown_tool",
}
_NO_RATE_LIMIT = Delay(1, "Redis could not be asked for a rate limit.")
INTERRUPTIONS: dict[type[Exception], Delay] = {
    PlanUnfinished: Delay(0, "It waits for the rest of the plan.", for_plan=True),
    ArchiveUnavailable: Delay(ARCHIVE_PAUSE_SECONDS, "It needs a value from the archive, which is down."),
    GoalEnded: Delay(0.25, "The goal has ended."),
    # It resumes at once, and checks its recorded replies against the plan as it is now.
    StalePlan: Delay(0, "The plan moved on."),
    redis_errors.ConnectionError: _NO_RATE_LIMIT,
    redis_errors.TimeoutError: _NO_RATE_LIMIT,
    redis_errors.OutOfMemoryError: _NO_RATE_LIMIT,
}

JobOutcome = Literal[
    "completed", "skipped", "failed", "retrying", "paused", "waiting", "stopped", "refused", "lost"
]


@dataclass(frozen=True)
class JobResult:
    """How one claim of a job ended."""

    outcome: JobOutcome
    summary: str
    canvas_intact: bool = False
    failure: JobFailed | None = None
    error_code: str | None = None


def run_job(runtime: Runtime, offer: Offer, worker: str) -> JobResult:
    """Claim an offered job, run it, record how it ended, and publish what became ready."""
    step_id = step_of(offer.job)
    with logging_ids(goal_id=offer.goal, step_id=step_id, job="step" if step_id else kind_of(offer.job)):
        return _take(runtime, offer, worker)


def _take(runtime: Runtime, offer: Offer, worker: str) -> JobResult:
    lease = Lease(runtime.store, offer)
    try:
        with runtime.isolation.shared(), runtime.heartbeat.renewing(lease):
            ending = runtime.tracing.job(_claim(runtime, lease, worker), _run_logged)
    except Refused as refusal:
        ending = JobResult("refused", f"not needed: {refusal}")
    except LeaseLost:
        log.warning("The lease on %s of goal %s ended before the job did.", offer.job, offer.goal)
        ending = JobResult("lost", "lost its lease")
    # The replan of a failed step is offered by its errback.
    by_errback = {REPLAN} if ending.failure and kind_of(offer.job) == STEP else set()
    runtime.publisher.publish(
        window
        for window in lease.take_windows()
        if window.goal != offer.goal or window.jobs[0].job not in by_errback
    )
    return ending


def _claim(runtime: Runtime, lease: Lease, worker: str) -> Job:
    known = runtime.specs.get(lease.offer.goal)
    claimed = lease.claim(runtime.settings.lease_seconds, worker, known.rank if known else None)
    if lease.offer.job == PLAN:
        claimed = with_defaults(lease, claimed, runtime.defaults)
    if claimed.spec or known is None:
        known = runtime.specs.add(claimed)
    if lease.offer.job == PLAN and (options := usage_options(runtime.settings)).metadata:
        lease.total_by(usage.goal_state(options, known.spec.metadata))
    # The claim made room in its lane.
    runtime.publisher.publish(lease.take_windows())
    return Job(runtime, lease, claimed, known.spec)


def _run_logged(job: Job) -> JobResult:
    started = time.monotonic()
    ending = _run(job)
    seconds = round(time.monotonic() - started, 3)
    name = f"Step {job.step.id!r}" if job.step else f"Job {job.record.name!r}"
    facts: dict[str, Any] = {"outcome": ending.outcome, "seconds": seconds, "attempt": job.record.attempts}
    facts |= {"tenant": job.goal.tenant, "error_code": ending.error_code}
    log.info("%s of goal %s, after %.3f s: %s", name, job.goal.id, seconds, ending.summary, extra=facts)
    return ending


def _run(job: Job) -> JobResult:
    try:
        return _finish(job, _work(job))
    except Delay as pause:
        return _pause(job, pause)
    except NeedsDecision as block:
        return _block(job, block)
    except Suspend as suspension:
        job.lease.wait(suspension.wait, suspension.wake_at, suspension.reason)
        return JobResult("paused", f"paused: {suspension.reason}")
    except SkipStep:
        job.lease.skip()
        return JobResult("skipped", "skipped: its condition is false")
    except AbortGoal as halt:
        job.lease.halt(halt.code, halt.message)
        return JobResult("stopped", f"stopped: {halt.message}", error_code=halt.code)
    except tuple(INTERRUPTIONS) as error:
        return _pause(job, next(pause for kind, pause in INTERRUPTIONS.items() if isinstance(error, kind)))
    except LeaseLost:
        raise
    except GoalqError as error:
        return _fail(job, error.code, str(error))
    except Exception as error:
        log.exception("Job %s of goal %s met an error in goalq itself.", job.record.name, job.goal.id)
        return _fail(job, "internal_error", describe_error(error))


def _work(job: Job) -> Any:
    if job.record.blamed:
        raise JobFailed(
            "worker_lost", "Its worker died three times, the last time with nothing else running."
        )
    with ExitStack() as isolation:
        if job.record.crashes >= CRASHES_BEFORE_ISOLATION:
            isolation.enter_context(job.runtime.isolation.alone())
            job.lease.mark_alone()
        return WORK[kind_of(job.record.name)](job)


def _finish(job: Job, result: Any) -> JobResult:
    if isinstance(result, PlanChange):
        job.lease.patch(result)
        return JobResult("completed", f"wrote {len(result.steps)} steps and removed {len(result.remove)}")
    missing, cause = [], None
    if isinstance(result, Answer):
        cause = result.cause
        named = (job.runtime.redact(name) for name in (*result.missing, *result.unread))
        result, missing = result.value, [name.encode(errors="replace").decode() for name in named]
    if job.step is not None:
        verify(job, job.step, result)
    reason = revisions.reason(job.journal)
    intact = job.lease.complete(
        result, revision=reason and job.runtime.redact(reason), missing=missing, cause=cause
    )
    return JobResult("completed", "completed", canvas_intact=intact)


def _pause(job: Job, pause: Delay) -> JobResult:
    reason = job.runtime.redact(pause.reason)
    if pause.waits_for:
        job.lease.hand_over(pause.seconds, reason, pause.waits_for, pause.waits_until)
    else:
        job.lease.pause(pause.seconds, reason, outage=pause.outage, for_plan=pause.for_plan)
    return JobResult("paused", f"paused: {reason}")


def _block(job: Job, block: NeedsDecision) -> JobResult:
    pending = PendingDecision(
        id=uuid4().hex[:12],
        kind=block.kind,
        step=block.step or step_of(job.record.name),
        tool=block.tool,
        args=block.arguments,
        reason=job.runtime.redact(block.reason),
        job=job.record.name,
        call=block.call,
        role=block.role,
    )
    seconds = job.spec.approval_seconds or job.runtime.settings.approval_seconds
    if seconds is None or not pending.definition.expires:
        job.lease.block(pending, block.try_again_seconds, None)
    else:
        reason = f"The request expired: nobody decided within {seconds:g} s."
        expiry = Decided(call=block.call, kind=block.kind, verdict="reject", by="goalq", reason=reason)
        job.lease.block(pending, seconds, expiry)
    return JobResult("waiting", f"waiting: {block.kind}")


def _fail(job: Job, code: str, message: str) -> JobResult:
    message = clip(job.runtime.redact(message), ERROR_CHARACTERS)
    failure = Failed(error=message.encode(errors="replace").decode(), error_code=code)
    if code not in NOT_RETRIED and job.record.retried < retries_allowed(job, code):
        job.lease.fail(failure, backoff(job.record.retried))
        return JobResult("retrying", f"will be retried: {failure.error}", error_code=code)
    job.lease.fail(failure)
    return JobResult(
        "failed", f"failed: {failure.error}", failure=JobFailed(code, failure.error), error_code=code
    )
