"""A tool call, from its approval to its recorded result. What happens next follows from its history.

A call is recorded before it starts and after it ends. One that started and did not end is made
again if that is safe, and otherwise waits for a person. A call that is a whole step shares trips to
the store: its end goes with the step's, and so does the start of a quick one that only reads.
"""

import copy
import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Any

from goalq.errors import NoJsonForm, ToolError
from goalq.goal import WaitKind
from goalq.logs import logging_ids
from goalq.rate_limit.limiter import RateLimited
from goalq.serialization.json_codec import dumps
from goalq.store import queries
from goalq.store.lease import EffectOutcome, Intent, Repeats
from goalq.store.records import step_of
from goalq.tools.context import Call
from goalq.tools.errors import BadArguments, NothingHappened, OutcomeUnknown, ToolTimedOut
from goalq.tools.tool import Tool
from goalq.tools.toolbox import Toolbox
from goalq.transcript import Called, Decided, Returned
from goalq_workers.job import revisions
from goalq_workers.job.interrupts import Delay, WaitForDecision, backoff
from goalq_workers.job.job import Job
from goalq_workers.tools.builtin.ask_user import ask_user

_UNKNOWN = "The call's outcome is unknown: {}. Check whether it had its effect. Approving runs it again."
_REPEAT = "This goal has already made this call, or was refused it. Approving runs it."


@dataclass(frozen=True)
class ToolCallRequest:
    call: str
    """Tells the call from the others of its conversation."""
    tool: str
    args: dict[str, Any]
    needs_approval: bool = False
    repeats: Repeats = "any"


def call_tool(job: Job, request: ToolCallRequest, toolbox: Toolbox | None = None) -> Returned:
    """The call's result or its error. Raises Block or Pause when the job must wait for it."""
    history = job.journal.history(request.call)
    if history and isinstance(history[-1], Returned) and not history[-1].retry:
        return history[-1]
    tools = (toolbox or job.toolbox).tools
    tool = tools.get(request.tool)
    if tool is None:
        names = ", ".join(tools) or "none"
        return refuse(
            job, request, "unknown_tool", f"There is no tool {request.tool!r} here. The tools: {names}."
        )
    try:
        return _ToolCall(job, request, tool).go_on()
    except BadArguments as error:
        return refuse(job, request, error.code, str(error))


def refuse(job: Job, request: ToolCallRequest, code: str, message: str) -> Returned:
    """Record that the call was not made."""
    return job.journal.returned(
        Returned(call=request.call, tool=request.tool, error=message, error_code=code)
    )


def idempotency_key(goal_id: str, tool: str, args: dict[str, Any]) -> str:
    return hashlib.sha256(dumps([goal_id, tool, args], sort_keys=True).encode()).hexdigest()[:32]


def rejection(decision: Decided) -> str:
    return f"rejected by {decision.by}" + (f": {decision.reason}" if decision.reason else ".")


class _ToolCall:
    def __init__(self, job: Job, request: ToolCallRequest, tool: Tool) -> None:
        self._job, self._request, self._tool = job, request, tool
        self._history = job.journal.history(request.call)
        self._unsafe = tool.effect == "unsafe"
        step = job.step
        self._whole_step = bool(step and step.tool == tool.name and not (step.verify or step.output_schema))
        # The tool gets its arguments as they were written: the canonical form of 19.90 is 19.9.
        self._written, self._edit_fault = self._arguments()
        self._args = tool.canonical(self._written)
        self._intent = Intent(idempotency_key(job.goal.id, tool.name, self._args), tool.name, self._args)

    def go_on(self) -> Returned:
        last = self._history[-1] if self._history else None
        if isinstance(last, Decided):
            return self._as_decided(last)
        if isinstance(last, Called) and (self._unsafe or last.effect == "unsafe"):
            raise self._block("unknown_outcome", _UNKNOWN.format("its worker stopped during it"))
        if last is not None:
            return self._run("none")
        if self._tool is ask_user:
            raise self._block("question", self._args["question"])
        if self._request.needs_approval or self._tool.needs_approval(self._args):
            raise self._block("approval", _REPEAT if self._is_repeat() else "This call needs approval.")
        return self._run(self._request.repeats)

    def _arguments(self) -> tuple[dict[str, Any], str | None]:
        """The latest arguments that fit the tool, and what was wrong with a person's later edit."""
        fault = None
        for entry in reversed(self._history):
            if isinstance(entry, Decided) and entry.args is not None:
                if not (faults := self._tool.argument_faults(entry.args)):
                    return entry.args, fault
                fault = " ".join(faults) if entry is self._history[-1] else fault
        return self._request.args, fault

    def _as_decided(self, decision: Decided) -> Returned:
        if decision.verdict == "reject":
            error = f"The call was {rejection(decision)}"
            return self._record(
                None if self._tool is ask_user else "rejected", error=error, error_code="rejected"
            )
        if decision.has_result:
            return self._record("returned" if self._unsafe else None, result=decision.result)
        if decision.args is None and decision.shown not in (None, self._args):
            raise self._block(decision.kind, "The arguments changed while the call waited.")
        if self._edit_fault:
            raise self._block(decision.kind, f"The edited arguments do not fit. {self._edit_fault}")
        return self._run("none")

    def _run(self, repeats: Repeats) -> Returned:
        job, tool = self._job, self._tool
        job.before_call()
        entry = Called(call=self._request.call, tool=tool.name, args=self._args, effect=tool.effect)
        try:
            with job.runtime.pacing.slot(tool):
                if not job.journal.called(entry, self._intent, repeats, later=self._claim_allows()):
                    raise self._block("approval", _REPEAT)
                result = job.runtime.tracing.tool_call(entry, self._invoke)
        except RateLimited as error:
            raise Delay(error.seconds, str(error)) from None
        except ToolError as error:
            return self._failed(error)
        return self._record("returned" if self._unsafe else None, result=job.runtime.redact.in_data(result))

    def _claim_allows(self) -> bool:
        """Whether the claim, a moment ago, has checked all that recording the call would."""
        job, tool = self._job, self._tool
        unguarded = not (job.goal.has_effects or job.spec.deadline_seconds)
        return self._whole_step and tool.effect == "read" and unguarded and job.lease.just_claimed()

    def _invoke(self) -> Any:
        job, tool = self._job, self._tool
        timeout = min(tool.timeout or job.runtime.settings.tool_timeout_seconds, job.seconds_left())
        with logging_ids(tool=tool.name):
            args, lease = copy.deepcopy(self._written), job.lease
            return job.runtime.invoker.invoke(tool, args, self._call(), timeout, lease.flush, lease.confirm)

    def _failed(self, error: ToolError) -> Returned:
        message = self._job.runtime.redact(str(error)) or type(error).__name__
        if self._unsafe and isinstance(error, ToolTimedOut | OutcomeUnknown):
            raise self._block("unknown_outcome", _UNKNOWN.format(message.rstrip(".")))
        failures = sum(isinstance(entry, Returned) for entry in self._history)
        again = (
            failures < self._tool.retries
            and not isinstance(error, NoJsonForm)
            and self._job.seconds_left() > 0
        )
        outcome = _outcome_of(error) if self._unsafe else None
        returned = self._record(outcome, error=message, error_code=error.code, retry=again)
        if again:
            raise Delay(backoff(failures), f"Tool {self._tool.name!r} will be retried. {message}")
        self._job.check_time()
        return returned

    def _record(self, outcome: EffectOutcome | None, **ending: Any) -> Returned:
        entry = Returned(call=self._request.call, tool=self._tool.name, **ending)
        return self._job.journal.returned(entry, self._intent, outcome, later=self._whole_step)

    def _block(self, kind: WaitKind, reason: str) -> WaitForDecision:
        call, name = self._request.call, self._tool.name
        return WaitForDecision(kind, call, reason, name, self._args, takes_answer=kind == "question")

    def _is_repeat(self) -> bool:
        ledger = queries.effects(self._job.store, self._job.goal.id)
        return any(field.startswith(self._intent.key) for field in ledger)

    def _call(self) -> Call:
        job = self._job
        step_id, metadata = step_of(job.record.name) or "", copy.deepcopy(job.spec.metadata)
        revise = partial(revisions.note, job.journal)
        return Call(job.goal.id, step_id, self._tool.name, metadata, self._intent.key, _Files(job), revise)


def _outcome_of(error: ToolError) -> EffectOutcome:
    if isinstance(error, NothingHappened):
        return "nothing"
    return "returned" if isinstance(error, NoJsonForm) else "raised"


@dataclass(frozen=True)
class _Files:
    job: Job

    def save(self, name: str, data: bytes, content_type: str) -> None:
        self.job.lease.save_artifact(name, data, content_type)

    def load(self, name: str) -> bytes:
        return queries.artifact(self.job.store, self.job.goal.id, name)[1]
