"""A goal's root span. Its ids follow from the goal, so that workers agree on them with no word between.

Jobs name it as their parent long before it exists: it is written when the goal has ended.
"""

import copy
import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from goalq.errors import StoreUnavailable
from goalq.store.monitoring import traces
from goalq.store.records import GoalRecord
from goalq.store.store import Store
from goalq_workers.periodic.base import PeriodicThread

NAME = "invoke_agent goalq"
# How late the root is of a goal that no job ended: one that was cancelled, or met its deadline.
RECHECK_SECONDS = 2


@dataclass(frozen=True)
class _Ids:
    """Stands in for the SDK's id generator."""

    goal: GoalRecord
    run: int

    def generate_trace_id(self) -> int:
        return _number(self.goal.rank, size=16)

    def generate_span_id(self) -> int:
        return _number(f"{self.goal.rank}/{self.run}", size=8)

    def is_trace_id_random(self) -> bool:
        return False


def _number(text: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:size])


class RootSpans(PeriodicThread):
    """Writes the root span of each goal that has ended."""

    def __init__(self, tracer: trace.Tracer, store: Store) -> None:
        super().__init__()
        self._tracer = tracer
        self._store = store.with_retry_timeout(0)

    def open(self, goal: GoalRecord) -> Context:
        """The context in which the goal's jobs start their spans."""
        try:
            return self._within(goal, traces.open_run(self._store, goal.id))
        except StoreUnavailable:
            return self._within(goal, 0)

    def close(self, goal_id: str) -> None:
        """Write the root if the goal has ended."""
        with suppress(StoreUnavailable):
            for ended in traces.close_runs(self._store, goal_id)[0]:
                self._write(ended)

    def tick(self) -> float:
        """Write the root spans of goals that ended outside a job."""
        runs, more = traces.close_runs(self._store, unchecked_seconds=RECHECK_SECONDS)
        for ended in runs:
            self._write(ended)
        return 0.1 if more else RECHECK_SECONDS / 2

    def _within(self, goal: GoalRecord, run: int) -> Context:
        ids, submitter = _Ids(goal, run), _submitter(goal)
        trace_id = trace.get_current_span(submitter).get_span_context().trace_id or ids.generate_trace_id()
        sampler = getattr(self._tracer, "sampler", None)
        sampled = not sampler or sampler.should_sample(submitter, trace_id, NAME).decision.is_sampled()
        root = trace.SpanContext(trace_id, ids.generate_span_id(), True, trace.TraceFlags(int(sampled)))
        return trace.set_span_in_context(trace.NonRecordingSpan(root), Context())

    def _write(self, ended: traces.EndedRun) -> None:
        if not hasattr(self._tracer, "id_generator"):  # Only the SDK lets a span's id be chosen.
            return
        goal = ended.goal
        tracer: Any = copy.copy(self._tracer)
        tracer.id_generator = _Ids(goal, ended.run)
        parent = self._within(goal, 0) if ended.run else _submitter(goal)
        span = tracer.start_span(NAME, parent, attributes=_attributes(goal), start_time=_ns(ended.since))
        if goal.status == "failed":
            span.set_attribute("error.type", goal.error_code)
            span.set_status(trace.StatusCode.ERROR)
        span.end(_ns(max(goal.finished or 0, ended.since)))


def _submitter(goal: GoalRecord) -> Context:
    return TraceContextTextMapPropagator().extract({"traceparent": goal.trace or ""}, Context())


def _ns(milliseconds: float) -> int:
    return int(milliseconds) * 10**6


def _attributes(goal: GoalRecord) -> dict[str, Any]:
    return {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "goalq",
        "gen_ai.conversation.id": goal.id,
        "goalq.goal.id": goal.id,
        "goalq.goal.status": goal.status,
        "goalq.goal.steps": goal.steps,
        "goalq.goal.replans": goal.replans,
        "goalq.tenant": goal.tenant,
        "goalq.queue": goal.queue,
        # Not under gen_ai.usage, which backends add up over a trace.
        **{f"goalq.usage.{name}": value for name, value in goal.usage if value is not None},
    }
