"""A tool call whose result comes later: from a timer, a signal or a task of the user's Celery app.

The tool has returned a `Wait`, which is noted beside the call's start. From then on the tool is not run:
each time that the job resumes, it either records the call's end or waits again.
"""

import json
from typing import Any

from goalq.errors import NoJsonForm, ToolError
from goalq.goal.effects import EffectOutcome
from goalq.serialization.data_model import DataModel
from goalq.serialization.json_codec import as_text
from goalq.store.jobs.lease import Intent
from goalq.store.records import JobWait
from goalq.tools.base import Tool
from goalq.tools.errors import OutcomeUnknown, ToolRefused, ToolTimedOut
from goalq.transcript import Called, Returned
from goalq.waits.celery_tool import NOT_READY, CeleryTool
from goalq.waits.models import Wait
from goalq_workers.job import routing, trust
from goalq_workers.job.interrupts import Delay, NeedsDecision, Suspend, backoff
from goalq_workers.job.job import Job
from goalq_workers.job.tool_calls.call_arguments import signature_for
from goalq_workers.job.tool_calls.call_record import CallRecord, idempotency_key, outcome_of, recorded_key

# A sleep that ends sooner than this counts as work under way. See `JobWait.dormant`.
SHORT_SLEEP_MS = 60_000
# A Celery task's result is looked for again after a fifth of its time so far, within these bounds.
SHORTEST_POLL_MS, LONGEST_POLL_MS = 100, 15_000


class SignalTimeout(ToolError):
    """The signal did not arrive in time."""

    code = "signal_timeout"


class _Pending(DataModel):
    """What the call waits for. Times are in milliseconds, on Redis's clock."""

    since: int
    until: int | None = None
    signal: str | None = None
    task_id: str | None = None
    slots: str | None = None
    """The Redis key in which the call keeps its `max_concurrency` slot."""


def begin(job: Job, call: str, tool: Tool, wait: Wait) -> None:
    """Record that the call, which has just run, now waits. It must still hold its permit."""
    now, seconds = job.lease.read_signal(None)[0], wait.seconds
    if wait.task_id:
        seconds = min(tool.timeout or job.runtime.settings.tool_timeout_seconds, job.seconds_left())
    until = wait.until.timestamp() * 1000 if wait.until else None if seconds is None else now + seconds * 1000
    pending = _Pending(since=now, until=until and round(until), signal=wait.signal, task_id=wait.task_id)
    if wait.signal and (slots := job.runtime.pacing.slots_key(tool)):
        # It expires like a lease, until the store takes it over with the wait.
        pending.slots, lease = slots, {_ticket(job, call): now / 1000 + job.runtime.settings.lease_seconds}
        job.store.read(lambda redis: redis.zadd(slots, lease))
    job.journal.remember(_note(job, call, "wait"), lambda: pending.model_dump(exclude_none=True))


def is_waiting(job: Job, call: str) -> bool:
    """Whether the call's latest start ended in a wait that is not over."""
    return job.journal.remembers(_note(job, call, "wait"))


def finish(job: Job, call: str, tool: Tool | None, *, later: bool) -> Returned:
    """Record the end of a call that waits, or raise Suspend if it has none yet."""
    record = CallRecord(job.journal.history(call), {})
    start = record.starts[-1]
    entry, key = Returned(call=call, tool=start.tool), recorded_key(job.goal.id, start)
    pending = _Pending.model_validate(job.journal.remember(_note(job, call, "wait"), dict))
    outcome: EffectOutcome = "returned"
    try:
        result = _result(job, start, tool, pending)
        if pending.signal and (key in pending.signal or record.effect() != "read"):
            job.lease.used_callback(key, pending.signal)
        if tool is not None and tool.is_refusal(result):
            raise ToolRefused(tool.name, as_text(result))
        entry.result = job.runtime.redact.in_data(result)
    except ToolError as error:
        entry.error, entry.error_code = job.runtime.redact(str(error)), error.code
        if record.unsafe and isinstance(error, ToolTimedOut | OutcomeUnknown):
            reason = f"{entry.error.rstrip('.')}. Check whether it had its effect. Approving sends it again."
            raise NeedsDecision("unknown_outcome", call, reason, start.tool, start.args) from None
        outcome = "unknown" if isinstance(error, SignalTimeout) else outcome_of(error)
        if not isinstance(error, SignalTimeout | NoJsonForm):
            entry.retry = tool is not None and len(record.failures) < tool.retries
    if slots := pending.slots:
        job.store.read(lambda redis: redis.zrem(slots, _ticket(job, call)))
    if tool is None or tool.untrusted or (pending.signal and trust.may_come_back(job)):
        trust.mark(job, entry)
    intent = Intent(key, start.tool, start.args, signature_for(job, tool, key, start.args), record.effect())
    job.journal.returned(entry, intent, outcome, later=later)
    if entry.retry:
        raise Delay(backoff(len(record.failures)), f"Tool {start.tool!r} will be retried. {entry.error}")
    return entry


def _result(job: Job, start: Called, tool: Tool | None, pending: _Pending) -> Any:
    delivery = _note(job, start.call, "signal")
    if job.journal.remembers(delivery):  # goalq 0.2 and earlier put the payload in the transcript.
        return job.journal.remember(delivery, dict)
    now, payload = job.lease.read_signal(pending.signal, delivery)
    if payload is not None:
        return json.loads(payload)
    if pending.task_id and (result := _task_result(job, start, tool, pending.task_id)) is not NOT_READY:
        return result
    if pending.until is None or now < pending.until:
        raise _wait(pending, delivery, _ticket(job, start.call), now)
    within = f"within {(pending.until - pending.since) / 1000:g} s"
    if pending.task_id:
        raise ToolTimedOut(f"The Celery task {pending.task_id} had no result {within}, and may still run.")
    if pending.signal:
        raise SignalTimeout(f"The signal {pending.signal!r} did not arrive {within}.")
    return None


def _task_result(job: Job, start: Called, tool: Tool | None, task_id: str) -> Any:
    if isinstance(tool, CeleryTool):
        return tool.result_of(task_id)
    routing.prefer(job, routing.tool_needs([start.tool]))
    return NOT_READY


def _wait(pending: _Pending, delivery: str, ticket: str, now: int) -> Suspend:
    wait = JobWait(signal=pending.signal, celery_task=pending.task_id, ends_at=pending.until)
    wait.note = delivery if pending.signal else None
    wait.slots = {ticket: pending.slots} if pending.slots else None
    if pending.task_id and pending.until:
        poll = min(max((now - pending.since) // 5, SHORTEST_POLL_MS), LONGEST_POLL_MS)
        return Suspend(wait, min(now + poll, pending.until), "It waits for its Celery task.")
    wait.dormant = pending.signal is not None or (pending.until or 0) - now > SHORT_SLEEP_MS
    reason = f"It waits for the signal {pending.signal!r}." if pending.signal else "It sleeps."
    return Suspend(wait, pending.until, reason)


def _ticket(job: Job, call: str) -> str:
    return idempotency_key(job.goal.id, job.record.name, {"call": call})


def _note(job: Job, call: str, kind: str) -> str:
    """Name a note by the length of the call's history, so that it holds only until the call's next entry."""
    return f"{kind}:{call}:{len(job.journal.history(call))}"
