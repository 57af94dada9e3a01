"""A job's model calls: each is reserved against the goal's budgets, made once, and recorded."""

import math
import random
from dataclasses import replace
from itertools import count

from goalq.errors import JobFailed
from goalq.goal.doubts import DOUBT, UNSCRIPTED
from goalq.model.calls import ModelReply, ModelRequest, Quote
from goalq.model.errors import (
    AccountProblem,
    CapRefused,
    ContextOverflow,
    ModelError,
    NoModel,
    NoVision,
    Outage,
    PolicyViolation,
    Throttled,
)
from goalq.model.steering import steered
from goalq_workers.job import trust
from goalq_workers.job.interrupts import AbortGoal, Delay, Interrupt, NeedsDecision, backoff
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls import messages
from goalq_workers.job.model_calls.budgets import model_fault, unknown_price
from goalq_workers.job.model_calls.reply_cap import wanted_cap

PROVIDER = "provider"
OUTAGES_BEFORE_WAITING = 5
OUTAGE_RECHECK_SECONDS = 60

COMFORTABLE_TOKENS = 1024
LEAST_TOKENS = 16


class RecordedModelCall:
    """The `ModelCall` that the planner and the ReAct loop use, which replays recorded replies."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._outages = job.record.outages
        self._doubts = count(1)

    def __call__(self, request: ModelRequest) -> ModelReply:
        """Return the recorded reply, or else make the call and record it."""
        return self._doubt(request) if request.role == DOUBT else self._call(request)

    def _doubt(self, request: ModelRequest) -> ModelReply:
        """A doubt never fails or holds up a goal. Its call's failure is noted, and gives an empty reply."""
        made: list[ModelReply] = []

        def stand_in() -> str | None:
            try:
                made.append(self._call(request))
            except (ModelError, NeedsDecision, Delay, AbortGoal) as stop:
                if not _is_failed_call(stop):
                    raise
                return ""
            return UNSCRIPTED if made[0].content == UNSCRIPTED else None

        if (content := self._job.journal.remember(f"{DOUBT}:{next(self._doubts)}", stand_in)) is not None:
            return ModelReply(content=content, message={})
        return made[0] if made else self._call(request)

    def _call(self, request: ModelRequest) -> ModelReply:
        job = self._job
        if reply := job.journal.recorded_reply(request.role):
            return reply.unless_refused()
        job.before_call()
        self._check_wanted()
        request = self._reserve(self._addressed(request))
        try:
            reply = job.runtime.tracing.model_call(request, job.runtime.gateway.complete)
        except ModelError as error:
            if not isinstance(error, Throttled):
                self._record_prompt(request, None)
            job.lease.refund(maybe_billed=error.maybe_billed, usage=error.usage)
            if isinstance(error, ContextOverflow):
                job.journal.overflowed(request.role)
            job.check_time()
            raise self._exit_for(error) from None
        if request.role == DOUBT and reply.content == UNSCRIPTED:
            job.lease.refund(maybe_billed=False)
            return reply
        self._record_prompt(request, reply)
        job.journal.replied(request.role, reply)
        self._outages = 0
        return reply.unless_refused()

    def _record_prompt(self, request: ModelRequest, reply: ModelReply | None) -> None:
        job = self._job
        if job.runtime.settings.record_prompts:
            model = (reply and reply.model) or self._model_of(request)
            job.prompts.record(request, model, job.toolbox, answered=reply is not None)

    def _check_wanted(self) -> None:
        if missing := self._job.runtime.gateway.missing():
            raise NoModel(missing)
        if fault := model_fault(self._job.runtime.gateway, self._job.spec.model):
            raise AbortGoal("unknown_model", fault)
        journal = self._job.journal
        decision, heeded = journal.decision(PROVIDER), f"heeded-{len(journal.history(PROVIDER))}"
        # Once: a retry resumes this same conversation.
        if decision and decision.verdict == "reject" and not journal.remembers(heeded):
            journal.remember(heeded, lambda: True)
            raise AbortGoal("rejected", f"{decision.by} chose not to wait for the model's provider.")

    def _addressed(self, request: ModelRequest) -> ModelRequest:
        job, left = self._job, self._job.seconds_left()
        timeout = None if math.isinf(left) else min(left, job.runtime.settings.model_timeout_seconds)
        step_id = job.step.id if job.step else None
        request = steered(request, job.spec, job.runtime.gateway.routes)
        return replace(
            request,
            goal_id=job.goal.id,
            step_id=step_id,
            timeout=timeout,
            before_send=job.lease.confirm,
            on_wait=job.lease.waited,
        )

    def _reserve(self, written: ModelRequest) -> ModelRequest:
        """Return the request with the goal's messages in it, and the cap that the budgets grant."""
        job, read = self._job, messages.read_before(self._job, written)
        trust.before_model_call(job, read)
        request = messages.with_messages(written, read)
        quote = self._quote(request)
        wanted = request.max_tokens or wanted_cap(job.goal, quote, job.journal.cut_offs)
        reply = job.lease.reserve(
            quote,
            wanted=wanted,
            comfortable=min(wanted, COMFORTABLE_TOKENS),
            least=min(wanted, LEAST_TOKENS),
            messages=len(read),
            model=self._model_of(request),
        )
        if reply.refused == "unread":
            messages.catch_up(job, written)
            return self._reserve(written)
        if reply.refused == "erased":
            raise Delay(0, "An earlier goal was erased, so its prompt is written anew.")
        if reply.refused == "busy":
            raise Delay(random.uniform(0.2, 0.6), "Calls under way hold the rest of the budget.")
        if reply.refused == "batch":
            raise AbortGoal(*reply.detail)
        if reply.refused:
            limit = getattr(job.goal, reply.detail)
            message = f"The goal's {reply.detail} of {limit} does not cover its next model call."
            raise AbortGoal("budget_exhausted", f"{message} Retry it with a larger budget to go on.")
        granted = reply.fields.get("granted")
        return replace(request, max_tokens=int(granted), budgeted=True) if granted else request

    def _model_of(self, request: ModelRequest) -> str:
        return request.model or self._job.runtime.gateway.routes.model_for(request.role) or ""

    def _quote(self, request: ModelRequest) -> Quote:
        quote = self._job.runtime.gateway.quote(request)
        if self._job.goal.max_cost is not None and None in (quote.prompt_price, quote.completion_price):
            raise AbortGoal("unknown_price", unknown_price(self._model_of(request)))
        return quote

    def _exit_for(self, error: ModelError) -> Interrupt | ModelError | JobFailed:
        if isinstance(error, Throttled):
            return Delay(error.seconds, str(error))
        if isinstance(error, AccountProblem):
            return NeedsDecision("provider", PROVIDER, str(error))
        if isinstance(error, CapRefused | NoVision | PolicyViolation):
            return AbortGoal(error.code, str(error))
        if not isinstance(error, Outage):
            return error
        if self._outages < OUTAGES_BEFORE_WAITING:
            return Delay(backoff(self._outages), str(error), outage=True)
        # The goal shows why it waits. It goes on trying by itself only where trying is free.
        again = None if error.maybe_billed else OUTAGE_RECHECK_SECONDS
        return NeedsDecision("provider", PROVIDER, str(error), try_again_seconds=again)


def _is_failed_call(stop: Exception) -> bool:
    """Whether the call failed or has no budget. A rate limit is waited for, and other ends end the goal."""
    if isinstance(stop, AbortGoal):
        return stop.code in ("budget_exhausted", "unknown_price")
    return stop.outage if isinstance(stop, Delay) else True
