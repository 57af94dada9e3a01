"""A tool call, from its approval to its recorded result. What happens next follows from its record.

A call is recorded before it starts and after it ends. One that started and did not end is made again,
with its recorded arguments and key, if that is safe. Otherwise it waits for a person. A call that is a
whole step shares round trips: its end goes with the step's, and so does the start of a quick read.
"""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any

from goalq.errors import NoJsonForm, ToolError
from goalq.goal import DecisionKind
from goalq.goal.effects import EffectOutcome
from goalq.logs import logging_ids
from goalq.rate_limit.limiter import RateLimited
from goalq.serialization.json_codec import dumps
from goalq.store.goals import queries
from goalq.store.goals.ledger import LedgerEntry
from goalq.store.jobs.lease import Clearance, Intent
from goalq.store.records import GoalRecord, step_of
from goalq.tools.base import Tool
from goalq.tools.context import Call
from goalq.tools.errors import BadArguments, OutcomeUnknown, ToolTimedOut
from goalq.tools.toolbox import Toolbox
from goalq.transcript import Called, Decided, Returned
from goalq.waits.models import Wait
from goalq_workers.job import revisions, routing, trust
from goalq_workers.job.interrupts import Delay, NeedsDecision, backoff
from goalq_workers.job.job import Job
from goalq_workers.job.tool_calls import deferred_call, tool_usage
from goalq_workers.job.tool_calls.call_arguments import (
    BoundCall,
    bind,
    covers,
    key_of,
    signature_for,
)
from goalq_workers.job.tool_calls.call_record import CallRecord, idempotency_key, outcome_of, recorded_key
from goalq_workers.job.tool_calls.gate.passage import Ask, Refusal, judge
from goalq_workers.job.tool_calls.gate.proposal import Proposal
from goalq_workers.job.tool_calls.goal_files import GoalFiles
from goalq_workers.periodic.announcer import signature_of
from goalq_workers.tools.builtin.ask_user import ask_user

_UNKNOWN = "The call's outcome is unknown: {}. Check whether it had its effect."
_STOPPED = _UNKNOWN.format("its worker stopped during it")
_NOW_UNSAFE = _UNKNOWN.format("it failed, and its tool has since become unsafe")
_AGAIN = "Approving runs it again"


@dataclass(frozen=True)
class ToolCallRequest:
    """A call as a step or a model wrote it."""

    call: str
    """Tells the call from the others of its conversation."""
    tool: str
    args: dict[str, Any]
    _: KW_ONLY
    undoes: LedgerEntry | None = None
    """The write that the call reverses. Such a call meets no rule or budget."""
    doubted: Sequence[str] = ()
    """The arguments whose doubt was dismissed or never answered."""


def call_tool(job: Job, request: ToolCallRequest, toolbox: Toolbox | None = None) -> Returned:
    """Make the call, or go on with it, and return its result or its error.

    Raises NeedsDecision, Suspend or Delay when the job must wait.
    """
    record = CallRecord(job.journal.history(request.call), request.args)
    last = record.last
    if isinstance(last, Returned) and not last.retry:
        return last
    tools = (toolbox or job.toolbox).tools
    tool = tools.get(request.tool)
    if deferred_call.is_waiting(job, request.call):
        return deferred_call.finish(job, request.call, tool, later=_is_whole_step(job, request))
    if isinstance(last, Decided) and (last.verdict == "reject" or last.has_result):
        return _end_as_decided(job, request, record, last, tool)
    if tool is None:
        message = f"There is no tool {request.tool!r} here. The tools: {', '.join(tools) or 'none'}."
        return _cannot_run(job, request, record, "unknown_tool", message)
    try:
        bound = bind(job, tool, record)
    except BadArguments as error:
        return _cannot_run(job, request, record, error.code, str(error))
    return _ToolCall(job, request, record, bound).go_on()


def refuse(job: Job, request: ToolCallRequest, code: str, message: str) -> Returned:
    """Record that the call ends with this error, and with no tool run. A write goes in the ledger."""
    entry = Returned(call=request.call, tool=request.tool, error=message, error_code=code)
    tool = job.toolbox.tools.get(request.tool) or job.runtime.toolbox.tools.get(request.tool)
    ran = any(isinstance(earlier, Called) for earlier in job.journal.history(request.call))
    if tool is None or tool.effect == "read" or ran:
        return job.journal.returned(entry)
    key = idempotency_key(job.goal.id, tool.name, request.args)
    return job.journal.returned(
        entry, Intent(key, tool.name, request.args, signature_of(tool), tool.effect), "refused"
    )


def rejection(decision: Decided) -> str:
    """Who rejected something and why, as the end of a sentence."""
    return f"rejected by {decision.by}" + (f": {decision.reason}" if decision.reason else ".")


def _end_as_decided(
    job: Job, request: ToolCallRequest, record: CallRecord, decision: Decided, tool: Tool | None
) -> Returned:
    """Record a person's rejection, answer or result. It is about what they saw, so it needs no tool."""
    entry = Returned(call=request.call, tool=request.tool, result=decision.result)
    outcome: EffectOutcome | None = "returned"
    if decision.verdict == "reject":
        entry.error, entry.error_code = f"The call was {rejection(decision)}", "rejected"
        outcome = None if decision.kind == "question" else "rejected"
    args = request.args if decision.shown is None else decision.shown
    key, written = idempotency_key(job.goal.id, request.tool, args), args
    if record.starts and (record.interrupted or not record.edits):
        key, args = recorded_key(job.goal.id, record.starts[0]), record.starts[-1].args
        written = record.written
    signature, effect = signature_for(job, tool, key, written), record.effect(tool.effect if tool else "read")
    by = decision.by if outcome == "rejected" else None
    intent = Intent(key, request.tool, args, signature, effect, rejected_by=by)
    return job.journal.returned(entry, intent, outcome, later=_is_whole_step(job, request))


def _cannot_run(job: Job, request: ToolCallRequest, record: CallRecord, code: str, message: str) -> Returned:
    """This worker lacks the tool, or the arguments do not fit its version. Another worker's may do."""
    if not (isinstance(record.last, Called) and record.unsafe):
        needs = routing.tool_needs([request.tool])
        if code != "unknown_tool":
            routing.try_other_signatures(job, [request.tool], f"{request.call}:{len(record.edits)}")
        elif record.last:
            routing.require(job, needs, routing.timeout(job))
        elif job.step and request.tool in (job.step.tool, job.step.verify):
            routing.require_for_step(job, needs)
        else:  # A model may have made the name up.
            routing.require(job, needs, 0)
    if record.interrupted:
        cause = message.removeprefix(f"Tool {request.tool!r} was not called. ")
        reason = f"{_STOPPED} The tool has changed since, so the call cannot run again as it is. {cause}"
        raise NeedsDecision("unknown_outcome", request.call, reason, request.tool, record.starts[-1].args)
    if record.failures:  # It did run, and that is how it ended.
        failure = record.failures[-1]
        return refuse(job, request, failure.error_code or code, failure.error or message)
    return refuse(job, request, code, message)


def _is_whole_step(job: Job, request: ToolCallRequest) -> bool:
    step = job.step
    return bool(step and step.tool == request.tool and not (step.verify or step.output_schema))


class _ToolCall:
    """A call whose arguments fit the tool that this worker has."""

    def __init__(self, job: Job, request: ToolCallRequest, record: CallRecord, bound: BoundCall) -> None:
        self._job, self._request, self._record, self._bound = job, request, record, bound
        self._tool, self._args = bound.tool, bound.args
        self._unsafe = record.unsafe or self._tool.effect == "unsafe"
        self._whole_step = _is_whole_step(job, request)
        self._files = GoalFiles(job, request.call)

    @cached_property
    def _intent(self) -> Intent:
        job, tool, bound = self._job, self._tool, self._bound
        effect, undoable = self._record.effect(tool.effect), tool.undo is not None
        if write := self._request.undoes:
            key = idempotency_key(job.goal.id, write.key, {"undoes": write.number})
            return Intent(key, tool.name, self._args, signature_of(tool), effect)
        key = key_of(job, bound)
        if not bound.resumes and key == idempotency_key(job.goal.id, tool.name, self._args):
            return Intent(key, tool.name, self._args, signature_of(tool), effect, undoable)
        written = self._record.written if bound.resumes else bound.written
        return Intent(key, tool.name, self._args, signature_for(job, tool, key, written), effect, undoable)

    def go_on(self) -> Returned:
        record, last = self._record, self._record.last
        if isinstance(last, Decided):
            return self._as_approved(last)
        if isinstance(last, Called) and self._unsafe:
            raise self._unknown_outcome(_STOPPED, last.args)
        if last is not None:
            if self._unsafe and not record.unsafe:
                raise self._unknown_outcome(_NOW_UNSAFE, record.starts[-1].args)
            if record.needed_approval and self._args != record.starts[-1].args:
                raise self._ask_again("approval", "The arguments changed after the call was approved.")
        elif self._tool is ask_user:
            raise self._block("question", self._args["question"])
        return self._run()

    def _as_approved(self, decision: Decided) -> Returned:
        job, call = self._job, self._request.call
        if error := self._bound.edit_error:
            routing.try_other_signatures(job, [self._tool.name], f"{call}:{len(self._record.edits)}")
            job.lease.refuse_edit(job.runtime.redact(str(error)))
            raise self._ask_again(decision.kind, f"The edited arguments do not fit. {error}")
        told = self._note_name(len(job.journal.history(call)) - 1)
        added = job.journal.remember(told, dict) if job.journal.remembers(told) else {}
        if not covers(decision, self._args, added, self._request.args):
            raise self._ask_again(decision.kind, "The arguments changed while the call waited.")
        return self._run()

    def _run(self) -> Returned:
        try:
            return self._start()
        except Refusal as refusal:
            if self._record.edits:
                self._job.lease.refuse_edit(self._job.runtime.redact(refusal.message))
            return refuse(self._job, replace(self._request, args=self._args), refusal.code, refusal.message)
        except Ask as ask:
            raise replace(self._ask_again("approval", ask.reason), role=ask.role) from None

    def _start(self) -> Returned:
        job, tool, key = self._job, self._tool, self._intent.key
        clearance = self._clearance(job.goal)
        job.before_call()
        if not self._request.undoes:
            tool_usage.check_budgets(job)
        entry = Called(call=self._request.call, tool=tool.name, args=self._args, effect=tool.effect)
        entry.key = None if key == recorded_key(job.goal.id, entry) else key
        try:
            with job.runtime.pacing.slot(tool, job.lease.waited):
                while not job.journal.called(entry, self._intent, clearance, later=self._claim_allows()):
                    clearance = self._clearance(queries.record(job.store, job.goal.id), compares=True)
                result = job.runtime.tracing.tool_call(entry, self._invoke)
                if isinstance(result, Wait):
                    deferred_call.begin(job, entry.call, tool, result)
        except RateLimited as error:
            raise Delay(error.seconds, str(error)) from None
        except ToolError as error:
            return self._failed(error)
        if isinstance(result, Wait):
            return deferred_call.finish(job, entry.call, tool, later=self._whole_step)
        return self._record_end("returned", result=job.runtime.redact.in_data(result))

    def _clearance(self, goal: GoalRecord, *, compares: bool = False) -> Clearance:
        """Take the call through the gate. An undo skips it."""
        job, request, bound = self._job, self._request, self._bound
        if job.step is None or request.undoes:
            return Clearance()
        about = request.call, bound.tool, self._intent, bound.written, request.doubted
        return judge(Proposal(job, job.step, goal, *about, bound.resumes is not None, compares), self._call)

    def _claim_allows(self) -> bool:
        """Whether the claim, a moment ago, has checked all that recording the call would."""
        job, tool = self._job, self._tool
        unguarded = not (job.goal.has_effects or job.spec.deadline_seconds or job.record.length)
        return self._whole_step and tool.effect == "read" and unguarded and job.lease.just_claimed()

    def _invoke(self) -> Any:
        job, tool = self._job, self._tool
        timeout = min(tool.timeout or job.runtime.settings.tool_timeout_seconds, job.seconds_left())
        with logging_ids(tool=tool.name):
            args, lease = copy.deepcopy(self._bound.written), job.lease
            return job.runtime.invoker.invoke(tool, args, self._call(), timeout, lease.flush, lease.confirm)

    def _failed(self, error: ToolError) -> Returned:
        message = self._job.runtime.redact(str(error)) or type(error).__name__
        if self._unsafe and isinstance(error, ToolTimedOut | OutcomeUnknown):
            raise self._unknown_outcome(_UNKNOWN.format(message.rstrip(".")), self._args)
        failures = len(self._record.failures)
        again = (
            failures < self._tool.retries
            and not isinstance(error, NoJsonForm)
            and self._job.seconds_left() > 0
        )
        returned = self._record_end(outcome_of(error), error=message, error_code=error.code, retry=again)
        if again:
            raise Delay(backoff(failures), f"Tool {self._tool.name!r} will be retried. {message}")
        self._job.check_time()
        return returned

    def _record_end(self, outcome: EffectOutcome, **ending: Any) -> Returned:
        entry = Returned(call=self._request.call, tool=self._tool.name, **ending)
        if self._files.untrusted or trust.is_untrusted(self._job, self._tool):
            trust.mark(self._job, entry)
        quoted = self._files.quoted
        entry = self._job.journal.returned(
            entry, self._intent, outcome, later=self._whole_step and not quoted
        )
        self._job.check_quotes(quoted, rows=True)
        return entry

    def _unknown_outcome(self, reason: str, recorded: dict[str, Any]) -> NeedsDecision:
        """Shows the recorded arguments, and names any default that the tool has gained since."""
        journal, call = self._job.journal, self._request.call
        if added := {name: value for name, value in self._args.items() if name not in recorded}:
            added = journal.remember(self._note_name(len(journal.history(call))), added.copy)
        again = f"{_AGAIN}, with the tool's new defaults {dumps(added)}." if added else f"{_AGAIN}."
        return NeedsDecision("unknown_outcome", call, f"{reason} {again}", self._tool.name, recorded)

    def _note_name(self, position: int) -> str:
        """Names the note of the new defaults that the decision at `position` in the history was told of."""
        return f"new_defaults:{self._request.call}:{position}"

    def _ask_again(self, kind: DecisionKind, reason: str) -> NeedsDecision:
        if self._record.interrupted:
            return self._block("unknown_outcome", f"{reason} {_STOPPED} {_AGAIN}.")
        return self._block(kind, reason)

    def _block(self, kind: DecisionKind, reason: str) -> NeedsDecision:
        call, name = self._request.call, self._tool.name
        return NeedsDecision(kind, call, reason, name, self._args)

    def _call(self) -> Call:
        job = self._job
        step_id = self._request.undoes.step if self._request.undoes else step_of(job.record.name) or ""
        metadata = copy.deepcopy(job.spec.metadata)

        def revise(reason: str, disproves: bool) -> None:
            revisions.note(job.journal, job.runtime.redact(reason), disproves)

        about = job.goal.id, step_id, self._tool.name, metadata, self._intent.key
        return Call(*about, self._files, revise, partial(tool_usage.record, job), dict(job.secrets))
