"""The plan on a terminal, redrawn as it runs."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from goalq.client import Handle
from goalq.goal import Event, Goal, StepReport
from goalq.security.control_chars import escape_controls
from goalq_api.cli.views import formatting, waits

MARKS = {
    "in_progress": ("▶", ">", "cyan"),
    "blocked": ("?", "?", "yellow"),
    "failed": ("✗", "x", "red"),
    "pending": ("·", ".", "dim"),
    "completed": ("✓", "+", "green"),
    "skipped": ("-", "-", "dim"),
}
"""A status's mark, its mark in ASCII, and its style. The first keep their rows when room is short."""

_OTHER_LINES = 6


class LivePlan:
    """A progress view that redraws the plan in place."""

    def __init__(self, handle: Handle, goal: Goal) -> None:
        self._handle, self._goal = handle, goal
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live = Live(console=self._console, auto_refresh=False)
        self._stale, self._next_draw = False, 0.0
        self._answer = ""

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self._goal, self._answer = self._handle.get(), ""
                self._draw()
        finally:
            self._live.stop()

    def show(self, events: Sequence[Event]) -> None:
        """Take in new events, and redraw if it is time to."""
        for event in events:
            self._note(event)
        self._stale |= any(not event.type.startswith("answer.") for event in events)
        if (started := time.monotonic()) >= self._next_draw:
            if self._stale:
                self._goal, self._stale = self._handle.get(), False
            self._draw()
            # A large goal is slow to read, and the worker beside this view needs the processor more.
            self._next_draw = started + max(0.1, 10 * (time.monotonic() - started))

    def _note(self, event: Event) -> None:
        """Failures and replans stay above the plan, which shows only the present."""
        if event.type.startswith("answer."):
            self._answer = self._answer + event.data["text"] if event.type == "answer.delta" else ""
        elif event.type == "step.failed":
            why = formatting.one_line(event.data.get("error", ""), 200)
            self._console.print(Text(f"{formatting.one_line(event.step or '', 40)} failed: {why}", "red"))
        elif event.type == "plan.changed" and event.data.get("cause") in ("replan", "revise", "edit"):
            self._console.print(Text(formatting.change(event), "yellow"))

    def _draw(self) -> None:
        width, height = self._console.size
        answer = last_lines(self._answer, self._console, height // 2)
        plan = board(self._goal, width, height - len(answer), self._console.options.ascii_only)
        self._live.update(Group(plan, *answer), refresh=True)


def last_lines(text: str, console: Console, count: int) -> list[Text]:
    """Return the end of a streamed answer, wrapped, under an empty line."""
    if not text or count < 2:
        return []
    end = escape_controls(text[-count * console.width :])
    return [Text(), *Text(end).wrap(console, console.width)[1 - count :]]


def board(goal: Goal, width: int, height: int, ascii_only: bool = False) -> Text:
    """Render the plan as a table that fits the terminal."""
    shown = _most_telling(goal.steps, max(height - _OTHER_LINES, 3))
    rows = [["", "step", "status", "time", "tokens", "work"], *(_row(step, ascii_only) for step in shown)]
    styles = ["bold", *(MARKS[step.status][2] for step in shown)]
    lines = [Text(formatting.one_line(goal.goal, width), "bold")]
    if shown:
        lines += map(
            Text, (formatting.cut(line, width) for line in formatting.table(rows, right=(3, 4))), styles
        )
    if hidden := Counter(step.status for step in goal.steps) - Counter(step.status for step in shown):
        lines.append(Text("  and " + ", ".join(f"{n:,} {status}" for status, n in hidden.items()), "dim"))
    if not goal.ended and goal.status != "waiting":
        lines.append(
            Text(f"{goal.status} {formatting.span(goal.created_at)}: {formatting.totals(goal)}", "dim")
        )
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _row(step: StepReport, ascii_only: bool) -> list[str]:
    status = "running" if step.status == "in_progress" else step.status
    figures = [formatting.step_time(step), formatting.tokens(step.usage)]
    return [
        MARKS[step.status][ascii_only],
        formatting.one_line(step.id, 24),
        status,
        *figures,
        waits.describe(step) or formatting.work(step, 200),
    ]


def _most_telling(steps: Sequence[StepReport], max_rows: int) -> list[StepReport]:
    """In the plan's order."""
    urgency = list(MARKS)
    kept = sorted(range(len(steps)), key=lambda index: urgency.index(steps[index].status))[:max_rows]
    return [steps[index] for index in sorted(kept)]
