"""Streams the reply that becomes a goal's answer, as `answer.delta` events."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from goalq.model.calls import ModelCall, ModelReply, ModelRequest
from goalq.plan import StoredStep
from goalq.store.goals import queries
from goalq.store.jobs.answer_text import AnswerText
from goalq_planner.answer.compose import result_is_answer
from goalq_planner.answer.missing import split_missing, without_missing
from goalq_workers.job.job import Job

# The first words go out at once. Each later batch waits for a share of the time since then, so a long
# answer takes few writes, and a person, who reads more slowly than a model writes, does not catch up.
SHORTEST_GAP_SECONDS = 0.2
GAP_SHARE = 0.5


class AnswerStream:
    """A `ModelCall` that streams the text of the requests which have `writes_answer`, if `is_wanted`."""

    def __init__(
        self, job: Job, call_model: ModelCall, is_wanted: Callable[[], bool] | None, *, checks: bool = False
    ) -> None:
        self._call_model, self._events = call_model, AnswerText(job.lease)
        streams = job.runtime.settings.stream_answers and job.spec.output_schema is None
        self._is_wanted = cache(is_wanted) if streams and is_wanted else None
        self._visible = without_missing if checks else str.strip
        self._unchecked = checks and job.step is not None
        self._asked = False

    def __call__(self, request: ModelRequest) -> ModelReply:
        """Make the call, and send its text in batches as it arrives."""
        if not (request.writes_answer and self._is_wanted):
            return self._call_model(request)
        self._asked = True
        batches = _Batches(self._show)
        try:
            reply = self._call_model(replace(request, on_content=batches.add))
        finally:
            batches.close()
        if reply.tool_calls:
            self._events.show("")
        return reply

    def finish(self, answer: Any) -> None:
        """Make the events add up to exactly this answer."""
        if self._asked and self._is_wanted and self._is_wanted():
            text = answer if isinstance(answer, str) else ""
            self._events.show(split_missing(text)[0] if self._unchecked else text, is_final=True)

    def _show(self, content: str) -> bool:
        text = self._visible(content)
        if text == self._events.text or not (self._is_wanted and self._is_wanted()):
            return False
        self._events.show(text)
        return True


def for_answer(job: Job, call_model: ModelCall) -> AnswerStream:
    """Return the stream of a job that is asked for the answer, and for what is missing from it."""
    return AnswerStream(job, call_model, lambda: True, checks=True)


def for_step(job: Job, step: StoredStep, call_model: ModelCall) -> AnswerStream:
    """Return a task's stream, which is silent unless the task's result will be the answer as it stands."""
    goal = job.goal

    def gives_answer() -> bool:
        if goal.drafting and queries.record(job.store, goal.id).drafting:
            return False
        return result_is_answer(queries.plan_state(job.store, goal.id), step.id)

    if step.parent or step.output_schema is not None or not job.runtime.settings.stream_answers:
        return AnswerStream(job, call_model, None)
    # A plan's first step can start before anyone knows that it is the only one.
    if goal.drafting:
        return AnswerStream(job, call_model, gives_answer if goal.steps == 1 else None)
    is_last = goal.idle + goal.busy + goal.blocked == 1 and gives_answer()
    return AnswerStream(job, call_model, (lambda: True) if is_last else None)


class _Batches:
    """Passes on the latest content at growing intervals. `show` returns whether it had anything new."""

    def __init__(self, show: Callable[[str], bool]) -> None:
        self._show = show
        self._lock = threading.Lock()
        self._content = ""
        self._first: float | None = None
        self._due = 0.0
        self._timer: threading.Timer | None = None

    def add(self, content: str) -> None:
        with self._lock:
            self._content = content
            if self._timer:
                return
            if (wait := self._due - time.monotonic()) <= 0:
                self._send()
                return
            # The model may pause, and what it has written must not wait for its next word.
            self._timer = threading.Timer(wait, self._send_late)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None

    def _send_late(self) -> None:
        with self._lock:
            if self._timer:
                self._timer = None
                self._send()

    def _send(self) -> None:
        if self._show(self._content):
            now = time.monotonic()
            self._first = self._first or now
            self._due = now + max(SHORTEST_GAP_SECONDS, GAP_SHARE * (now - self._first))
