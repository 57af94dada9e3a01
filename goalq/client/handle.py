"""One goal, to follow and to control."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from goalq.broker.publisher import Publisher
from goalq.client.deadline import Deadline
from goalq.client.decisions import decider, decision_on, find_pending
from goalq.errors import InvalidInput, NotFound
from goalq.goal import Conversation, Event, Goal, RetryPreview, SideEffect, StepReport
from goalq.goal.spec import Budgets
from goalq.model.prompt import Prompt
from goalq.plan.given_result import result_problems
from goalq.security.redaction import Redactor
from goalq.settings import Settings
from goalq.store import control
from goalq.store.goals import chain, events, ledger, messages, queries, results
from goalq.store.goals import secrets as goal_secrets
from goalq.store.history import export, prompts
from goalq.store.monitoring import health
from goalq.store.records import ANSWER, PLAN, REPLAN, step_job
from goalq.store.store import Store
from goalq.store.submit import check_name
from goalq.transcript import Entry

NO_RESULT: Any = object()


class Handle:
    """Follows and controls one goal.

    Its methods raise NotFound if the tenant has no such goal, and Conflict if the goal's state forbids the
    request.
    """

    def __init__(self, store: Store, publisher: Publisher, tenant: str, id: str) -> None:
        self.id = id
        self._store, self._publisher, self._tenant = store, publisher, tenant

    def __repr__(self) -> str:
        return f"<goal {self.id}>"

    def get(self) -> Goal:
        """Read the goal as it is now."""
        goal = queries.goal(self._store, self.id, self._tenant)
        if not goal.ended and (cause := health.stall_cause(self._store.with_retry_timeout(0))):
            goal.stalled_by = health.without_address(self._store, cause)
        return goal

    def step(self, step_id: str) -> StepReport:
        """Read one step, without reading the rest of the goal."""
        return queries.step(self._store, self.id, step_id, self._tenant)

    def wait(self, timeout: float | None = None) -> Goal:
        """Return the goal once it has ended or waits for a person. Raises TimeoutError."""
        deadline = Deadline(self.id, timeout)
        while isinstance(found := self.settled(deadline), str):
            deque(self._deltas(found, deadline), maxlen=0)
        return found

    def settled(self, patience: Deadline) -> Goal | str:
        """Return the goal if it has ended or is waiting, and otherwise the id of its last event."""
        store = patience.store(self._store)
        state, last = events.position(store, self.id, self._tenant)
        if state.ended or state.status == "waiting":
            goal = queries.goal(store, self.id, self._tenant)
            if goal.ended or goal.status == "waiting":
                return goal
        return last

    def events(self, after: str | None = None, timeout: float | None = None) -> Iterator[Event]:
        """Yield every event, or those after the one named, until the goal ends. Raises TimeoutError."""
        deadline = Deadline(self.id, timeout)
        while True:
            batch = events.page(deadline.store(self._store), self.id, self._tenant, after)
            yield from batch.events
            if batch.final:
                return
            after = batch.last
            for delta in self._deltas(after, deadline):
                after = delta.id
                yield delta

    def _deltas(self, after: str, deadline: Deadline) -> Iterator[Event]:
        """Yield the answer's streamed text, until there is another kind of event or a long silence."""
        while deltas := events.await_deltas(deadline.store(self._store), self.id, after, deadline.left()):
            yield from deltas
            after = deltas[-1].id

    def transcript(self, step: str | None = None, *, job: str = PLAN) -> list[Entry]:
        """Read a step's transcript or, with no step, that of the job "plan", "replan" or "answer"."""
        return queries.transcript(self._own(), self.id, job if step is None else step_job(step))

    def prompts(self, step: str | None = None, *, job: str | None = None) -> list[Prompt]:
        """Return the requests that a step sent to a model, oldest first.

        With no step, they are those of the `job` "plan", "replan" or "answer", or else of all three. Those
        names serve as `step` too, unless a step has that id.
        """
        store, own = self._own(), (PLAN, REPLAN, ANSWER)
        if step is not None:
            try:
                return [each.prompt for each in prompts.of_job(store, self.id, step_job(step))]
            except NotFound:
                if step not in own:
                    raise
        elif job not in (None, *own):
            raise InvalidInput(f"The job must be plan, replan or answer, not {job!r}.")
        names = [name for name in own if (step or job) in (None, name)]
        return [
            each.prompt for name in names for each in prompts.of_job(store, self.id, name, missing_ok=True)
        ]

    def export(self) -> dict[str, Any]:
        """Return all of the goal as one versioned JSON document, which `goalq.testing.replay` takes."""
        return export.export(self._store, self.id, self._tenant)

    def effects(self) -> list[SideEffect]:
        """List the goal's writes and its rejected calls, oldest first."""
        return ledger.effects(self._own(), self.id)

    def artifact(self, name: str) -> bytes:
        """Read a file that the goal saved."""
        return results.artifact(self._own(), self.id, name)[1]

    def conversation(self) -> Conversation:
        """Return the requests, messages and answers of the chain of goals that this one is part of."""
        return chain.conversation(self._store, self.id, self._tenant)

    def send(
        self, text: str, *, by: str | None = None, idempotency_key: str | None = None, untrusted: bool = False
    ) -> None:
        """Add a message, which every later model call of the goal reads. Raises Conflict if it has ended.

        The same `idempotency_key` gives one message, however often it is sent. `untrusted` says that an
        outsider wrote the text.
        """
        check_name("idempotency key", idempotency_key)
        self._publisher.publish(
            messages.send(
                self._own(), self.id, self._redacted(text), decider(by), idempotency_key, untrusted=untrusted
            )
        )

    def cancel(self, reason: str | None = None, *, by: str | None = None) -> None:
        """Stop the goal. Nothing new starts, running steps stop at their next call, and writes are undone."""
        message = f"The goal was cancelled: {reason}" if reason else "The goal was cancelled."
        self._publisher.publish(control.cancel(self._own(), self.id, message, decider(by), reason))

    def undo(self, *, by: str | None = None, secrets: Mapping[str, str] | None = None) -> None:
        """Start to undo the writes of a goal that has ended, newest first. It then gets its status back."""
        self._publisher.publish(control.undo(self._own(), self.id, decider(by), secrets))

    def preview_retry(self, step: str | None = None) -> RetryPreview:
        """Return the steps that `retry(step)` would run again, and the unsafe calls that they have made."""
        return control.preview_retry(self._own(), self.id, step)

    def retry(
        self,
        /,
        step: str | None = None,
        *,
        by: str | None = None,
        version: int | None = None,
        secrets: Mapping[str, str] | None = None,
        **budgets: float | None,
    ) -> None:
        """Continue from the failure, or redo `step` and its descendants. Other keywords set new `Budgets`.

        With `version`, raises Conflict unless that is still the goal's `plan_version`. A goal that has
        ended needs its `secrets` again.
        """
        try:
            raised = Budgets.model_validate({name: v for name, v in budgets.items() if v is not None})
        except ValidationError as error:
            faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
            raise InvalidInput(f"The budgets are not valid. {'; '.join(faults)}.") from None
        changed = raised.model_dump(exclude_unset=True)
        self._publisher.publish(
            control.retry(self._own(), self.id, step, changed, decider(by), version, secrets)
        )

    def approve(
        self,
        step: str | None = None,
        *,
        args: Mapping[str, Any] | None = None,
        result: Any = NO_RESULT,
        by: str | None = None,
        version: int | None = None,
    ) -> None:
        """Let a call or a plan run, a call with `args` in place of its own if given.

        To decide only what a person saw, give the id of the entry in `waiting` as `step`, or the goal's
        `plan_version` as `version`. Raises Conflict if either is out of date.
        For an unknown outcome, `result` says that the call succeeded, and what it returned.
        """
        outcome = {} if result is NO_RESULT else {"has_result": True, "result": result}
        self._decide(
            step, by, version, verdict="approve", args=None if args is None else dict(args), **outcome
        )

    def reject(
        self,
        step: str | None = None,
        reason: str | None = None,
        *,
        by: str | None = None,
        version: int | None = None,
    ) -> None:
        """Refuse a call or a plan. `step` and `version` are as for `approve`."""
        self._decide(step, by, version, verdict="reject", reason=reason)

    def answer(
        self, step: str | None, text: str, *, by: str | None = None, version: int | None = None
    ) -> None:
        """Answer a question, or advise a replan. `step` and `version` are as for `approve`."""
        self._decide(step, by, version, verdict="answer", has_result=True, result=text)

    def _decide(self, target: str | None, by: str | None, version: int | None, **fields: Any) -> None:
        pending = find_pending(queries.pending_decisions(self._own(), self.id), target)
        decision = decision_on(pending, by, **fields)
        if pending.kind == "unknown_outcome" and decision.has_result and pending.step:
            state = queries.plan_state(self._store, self.id)
            is_whole_step = pending.step in state.steps and state.steps[pending.step].tool == pending.tool
            if is_whole_step and (
                problem := next(result_problems(state, pending.step, decision.result), None)
            ):
                raise InvalidInput(f"The result was not recorded. {problem}")
        decision.reason, decision.result = self._redacted([decision.reason, decision.result])
        self._publisher.publish(control.decide(self._store, self.id, pending, decision, version))

    def _redacted(self, value: Any) -> Any:
        """Hide the goal's secrets in what a person typed."""
        kept = goal_secrets.read(self._store, queries.record(self._store, self.id, self._tenant))
        return Redactor(Settings()).with_secrets(kept.values()).in_data(value) if kept else value

    def _own(self) -> Store:
        """The store, once the goal is known to be this tenant's."""
        queries.record(self._store, self.id, self._tenant)
        return self._store
