"""Reading goals. Given a tenant, another tenant's goal does not exist."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from goalq.errors import NotFound
from goalq.goal import Artifact, Goal, GoalSummary, StepReport, Waiting
from goalq.plan import Plan, StoredStep
from goalq.plan.state import PlanState, StepStatus
from goalq.redis_keys import key
from goalq.store import concurrency_keys
from goalq.store.goals import decisions, doubts, followers, ledger, messages
from goalq.store.goals.reader import read_goal, read_one
from goalq.store.records import (
    PLAN,
    GoalRecord,
    JobRecord,
    PendingDecision,
    moment,
    step_job,
    step_of,
)
from goalq.store.store import Store
from goalq.transcript import ENTRY, Entry

Hash = Mapping[bytes, bytes]


def checked(state: bytes | None, goal_id: str, tenant: str | None) -> GoalRecord:
    """Parse a goal's stored state. Raises NotFound if it is absent or another tenant's."""
    found = GoalRecord.model_validate_json(state) if state else None
    if found is None or tenant not in (None, found.tenant):
        raise NotFound(f"There is no goal {goal_id!r}; it may have expired or been erased.")
    return found


def record(store: Store, goal_id: str, tenant: str | None = None) -> GoalRecord:
    """Read a goal's control state. Raises NotFound."""
    return checked(
        read_one(store, goal_id, lambda redis: redis.hget(key("goal", goal_id), "state")), goal_id, tenant
    )


def goal(store: Store, goal_id: str, tenant: str | None = None) -> Goal:
    """Read a whole goal, as it was at one moment. Raises NotFound."""
    parts = ("jobs", "steps", "results", "errors", "waiting", "artifacts", "doubts")
    (state, spec, answer, unread), jobs, steps, results, errors, waiting, artifacts, raised = read_goal(
        store,
        goal_id,
        lambda redis: [
            redis.hmget(key("goal", goal_id), "state", "spec", "answer", "left_out"),
            *(redis.hgetall(key(part, goal_id)) for part in parts),
        ],
    )
    found = checked(state, goal_id, tenant)
    stopped = found.undone or found.undoing or found.status in ("failed", "cancelled")
    writes = ledger.read(store, goal_id) if stopped and found.has_effects else ledger.Ledger(0, [])
    files = [Artifact.model_validate_json(artifacts[name]) for name in sorted(artifacts)]
    return Goal(
        **dict(summary(found, spec, waiting)),
        answer=json.loads(answer or "null"),
        decisions=decisions.of_goal(store, found),
        messages=messages.of_goal(store, found),
        doubts=doubts.parse(raised),
        follows=json.loads(spec).get("follows"),
        followed_by=followers.of_goal(store, found),
        stopping=found.ended and found.busy > 0,
        undone=[entry.public() for entry in writes.entries if entry.undone],
        standing=[entry.public() for entry in writes.standing()],
        waits_for_goal=store.read(lambda redis: concurrency_keys.holder(redis, found))
        if found.awaits_key
        else None,
        plan_waits_for=JobRecord.model_validate_json(jobs[PLAN.encode()]).waits_for,
        artifacts=files,
        left_out=json.loads(unread or "{}") | {file.name: file.left_out for file in files if file.left_out},
        steps=[_report(job, step, results, errors) for job, step in _in_order(jobs, steps)],
    )


def step(store: Store, goal_id: str, step_id: str, tenant: str | None = None) -> StepReport:
    """Read one step, at a cost that does not depend on the goal's size."""
    name = step_job(step_id).encode(errors="replace")
    state, job, definition, result, error = read_goal(
        store,
        goal_id,
        lambda redis: [
            redis.hget(key("goal", goal_id), "state"),
            *(redis.hget(key(part, goal_id), name) for part in ("jobs", "steps", "results", "errors")),
        ],
    )
    checked(state, goal_id, tenant)
    if definition is None:
        raise NotFound(f"Goal {goal_id} has no step {step_id!r}.")
    [found] = _in_order({name: job}, {name: definition})
    return _report(*found, {name: result} if result else {}, {} if error is None else {name: error})


def summary(found: GoalRecord, spec: bytes, waiting: Hash) -> GoalSummary:
    """Build a goal's summary from its stored fields."""
    fields = json.loads(spec)
    return GoalSummary(
        id=found.id,
        goal=fields["goal"],
        status=found.status,
        error=found.error if found.ended or found.undoing else None,
        error_code=found.error_code if found.ended or found.undoing else None,
        template=found.template or fields.get("template"),
        replans=found.replans,
        plan_version=found.version,
        partial=found.partial > 0 or bool(found.missing),
        missing=found.missing,
        metadata=fields.get("metadata", {}),
        waiting=[_shown(pending, found) for pending in _pending(waiting)],
        undoing=found.undoing is not None,
        usage=found.usage,
        tenant=found.tenant,
        queue=found.queue,
        created_at=moment(found.created),
        finished_at=moment(found.finished),
    )


def _shown(pending: PendingDecision, goal: GoalRecord) -> Waiting:
    ends = (pending.expires_at, None if goal.undoing else moment(goal.deadline))
    return Waiting.model_validate(dict(pending) | {"expires_at": min(filter(None, ends), default=None)})


def pending_decisions(store: Store, goal_id: str) -> list[PendingDecision]:
    """Read the decisions that a goal waits for."""
    return _pending(read_one(store, goal_id, lambda redis: redis.hgetall(key("waiting", goal_id))))


def plan_state(store: Store, goal_id: str) -> PlanState:
    """Read the plan with its steps' statuses.

    Steps that the goal's end cut short are pending here, since a retry would run them.
    """
    state, jobs, steps, errors, replaced, failures = read_goal(
        store,
        goal_id,
        lambda redis: [
            redis.hget(key("goal", goal_id), "state"),
            *(redis.hgetall(key(part, goal_id)) for part in ("jobs", "steps", "errors", "replaced")),
            redis.smembers(key("failures", goal_id)),
        ],
    )
    ordered = _in_order(jobs, steps)
    named = {step.id: job.name.encode() for job, step in ordered}
    statuses: dict[str, StepStatus] = {
        step.id: "pending" if job.phase == "dropped" else job.status for job, step in ordered
    }
    writing = [step.id for job, step in ordered if job.writing]
    statuses.update(dict.fromkeys(writing, "in_progress"))
    open_ = [name for name, job in named.items() if job in failures]
    return PlanState(
        version=checked(state, goal_id, None).version,
        steps={step.id: step for _, step in ordered},
        statuses=statuses,
        errors={name: errors[job].decode() for name, job in named.items() if job in errors},
        error_codes={step.id: job.error_code for job, step in ordered if job.error_code},
        missing={step.id: job.missing for job, step in ordered if job.missing and job.phase == "completed"},
        not_taken=[step.id for job, step in ordered if job.phase == "not_taken"],
        failures=[name for name in open_ if statuses[name] == "failed"],
        revisions=[name for name in open_ if statuses[name] == "completed"],
        writing=writing,
        repaired=[step.id for job, step in ordered if job.repaired],
        replaced={step.id: step for _, step in _in_order(jobs, replaced)},
        exposed=[step.id for job, step in ordered if job.written_after],
        signalled=[step.id for job, step in ordered if job.signalled],
    )


def step_ids(store: Store, goal_id: str) -> list[str]:
    """Read the ids of a goal's steps."""
    steps = read_one(store, goal_id, lambda redis: redis.hgetall(key("steps", goal_id)))
    return sorted(str(step_of(job.decode())) for job in steps)


def submitted_fields(store: Store, goal_id: str, tenant: str | None) -> dict[str, Any]:
    """Read the fields that the goal was submitted with, apart from its plan. Defaults are left out."""
    [(state, spec, context)] = read_goal(
        store, goal_id, lambda redis: redis.hmget(key("goal", goal_id), "state", "spec", "context")
    )
    checked(state, goal_id, tenant)
    return dict(json.loads(spec)) | ({} if context == b"null" else {"context": json.loads(context)})


def submitted_plan(store: Store, goal_id: str) -> Plan | None:
    """Read the plan that was submitted with the goal, if any."""
    stored = read_one(store, goal_id, lambda redis: redis.hget(key("goal", goal_id), "plan"))
    return Plan.model_validate(json.loads(stored)) if stored else None


def step_parts(store: Store, goal_id: str, step_ids: Sequence[str], *parts: str) -> list[list[bytes | None]]:
    """Read the steps' stored values in each of `parts`: "results", "errors", "steps" or "jobs"."""
    jobs = [step_job(name) for name in step_ids]
    if not jobs:
        return [[] for _ in parts]
    if len(parts) == 1:
        return [read_one(store, goal_id, lambda redis: redis.hmget(key(parts[0], goal_id), jobs))]
    return read_goal(store, goal_id, lambda redis: [redis.hmget(key(part, goal_id), jobs) for part in parts])


def job_record(store: Store, goal_id: str, job: str) -> JobRecord:
    """Read one job's control state."""
    state = read_one(store, goal_id, lambda redis: redis.hget(key("jobs", goal_id), job))
    if state is None:
        raise NotFound(f"Goal {goal_id} has no step {step_of(job) or job!r}.")
    return JobRecord.model_validate_json(state)


def transcript(store: Store, goal_id: str, job: str) -> list[Entry]:
    """Read a job's transcript, including its earlier attempts."""
    return transcripts(store, goal_id, [job_record(store, goal_id, job)])[0]


def transcripts(store: Store, goal_id: str, jobs: Sequence[JobRecord]) -> list[list[Entry]]:
    """Read several jobs' transcripts in one round trip."""
    fields = [f"{index}:{job.name}" for job in jobs for index in range(job.length)]
    stored = iter(
        read_one(store, goal_id, lambda redis: redis.hmget(key("transcript", goal_id), fields))
        if fields
        else []
    )
    return [
        [ENTRY.validate_python(json.loads(entry)) for entry in islice(stored, job.length) if entry]
        for job in jobs
    ]


def _pending(waiting: Hash) -> list[PendingDecision]:
    found = (PendingDecision.model_validate(json.loads(pending)) for pending in waiting.values())
    return sorted(found, key=lambda pending: pending.job)


def _in_order(jobs: Hash, steps: Hash) -> list[tuple[JobRecord, StoredStep]]:
    pairs = [
        (JobRecord.model_validate_json(jobs[name]), StoredStep.model_validate(json.loads(step)))
        for name, step in steps.items()
    ]
    return sorted(pairs, key=lambda pair: pair[0].order)


def _report(job: JobRecord, step: StoredStep, results: Hash, errors: Hash) -> StepReport:
    name = job.name.encode()
    described: dict[str, Any] = {field: value for field, value in step if field in StepReport.model_fields}
    return StepReport(
        **described,
        status=job.status,
        result=json.loads(results.get(name, b"null")),
        error=errors[name].decode() if name in errors else None,
        error_code=job.error_code,
        wait_type=job.wait_type,
        waits_for=job.waits_for,
        waits_until=moment(job.waits_until),
        skipped_by=job.skipped_by if job.phase == "not_taken" else None,
        attempts=job.attempts,
        ready_at=moment(job.ready_at),
        started_at=moment(job.started_at),
        finished_at=moment(job.finished_at),
        late_stops=[moment(time) for time in job.late_stops],
        usage=job.usage,
        revision=job.revision,
        worker=job.worker,
        task_id=job.task_id,
    )
