"""A goal's progress: redrawn in place on a terminal, and a line for each event elsewhere."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Protocol

from goalq.client import Handle
from goalq.goal import Event, Goal, Usage
from goalq_api.cli import terminal
from goalq_api.cli.views import formatting


class Progress(Protocol):
    """A view of a goal's progress."""

    def show(self, events: Sequence[Event]) -> None:
        """Called several times a second, with the events since the last call."""


def progress_view(handle: Handle, goal: Goal) -> AbstractContextManager[Progress]:
    """Return the live view on a terminal, and the line view elsewhere."""
    if terminal.is_live():
        from goalq_api.cli.views.live import LivePlan

        return LivePlan(handle, goal)
    return nullcontext(Lines(goal.created_at))


class Lines:
    """A progress view that prints a line for each event."""

    def __init__(self, start: datetime) -> None:
        self._start = start
        self._started: dict[str, datetime] = {}
        self._suspended: dict[str, str] = {}
        """Why each step that sleeps or waits does so. It is told once, however often the step is checked."""

    def show(self, events: Sequence[Event]) -> None:
        """Print the events, with the seconds since submission."""
        told = [(event.at - self._start, self._tell(event)) for event in events]
        if lines := [f"{at.total_seconds():7.2f}s  {text}" for at, text in told if text]:
            terminal.say("\n".join(lines))

    def _tell(self, event: Event) -> str | None:
        if event.type == "plan.changed":
            return formatting.change(event)
        if event.type == "goal.planning":
            return "Planning"
        if event.step is None:
            return None
        text = self._of_step(event, event.step)
        return text and f"{formatting.one_line(event.step, 60)}: {text}"

    def _of_step(self, event: Event, step: str) -> str | None:
        data, status = event.data, event.type.removeprefix("step.")
        if event.type == "tool.called":
            return f"calls {formatting.call(data.get('tool', ''), data.get('args') or {}, 100)}"
        if event.type == "tool.undone":
            return f"its call of {data['tool']} is undone"
        if not event.type.startswith("step."):
            return None
        if status == "pending" and ("waits_for" in data or "waits_until" in data):
            until = f" Until {data['waits_until']}." if "waits_until" in data else ""
            told, self._suspended[step] = self._suspended.get(step), data["reason"] + until
            return None if told == self._suspended[step] else formatting.one_line(self._suspended[step], 400)
        if status != "in_progress":
            self._suspended.pop(step, None)
        elif step in self._suspended:
            return None
        else:
            self._started[step] = event.at
            return "started" + (f", attempt {data['attempt']}" if data.get("attempt", 1) > 1 else "")
        took = formatting.span(self._started.pop(step, None), event.at)
        if status == "completed":
            used = formatting.tokens(Usage.model_validate(data.get("usage") or {}))
            return "completed" + (took and f" in {took}") + (used and f", {used} tokens")
        why = data.get("error") or data.get("reason") or data.get("kind")
        if status == "pending":
            return f"paused: {formatting.one_line(why, 200)}" if why else None
        return f"{status}: {formatting.one_line(why, 200)}" if why else status
