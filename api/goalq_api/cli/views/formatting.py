"""Figures and values in few words."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from rich.cells import cell_len, set_cell_size

from goalq.goal import Event, Goal, StepReport, Usage
from goalq.plan import Step
from goalq.security.control_chars import escape_controls
from goalq.serialization.json_codec import as_text
from goalq_api.cli import terminal

_CHANGES = {"plan": "Planned", "replan": "Replanned", "retry": "Retried", "edit": "Edited"}
_NARROWEST = 10


def one_line(text: str, max_width: int | None = None) -> str:
    """Put text on one line of at most `max_width` terminal cells. A Chinese character takes two."""
    # Secrets go before the cut, which could leave a part of one that nothing would recognise.
    shown = text if max_width is None else terminal.redacted(text[: 8 * max_width + 1000])
    shown = escape_controls(" ".join(shown.split()))
    return shown if max_width is None else cut(shown, max_width)


def cut(text: str, max_width: int) -> str:
    """Cut text to `max_width` terminal cells, ending with an ellipsis."""
    return text if cell_len(text) <= max_width else set_cell_size(text, max_width - 3).rstrip() + "..."


def brief(value: Any, max_width: int | None = 60) -> str:
    """Format a value on one short line."""
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), max_width)


def in_full(value: Any) -> str:
    """Format text as it is, and anything else as indented JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def call(tool: str, args: dict[str, Any], max_width: int | None = 60) -> str:
    """Format a tool call as `tool(name=value)`."""
    given = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in args.items())
    return one_line(f"{tool}({given})", max_width)


def work(step: Step, max_width: int | None = 60) -> str:
    """Describe a step's work on one line. With no `max_width`, its code follows on lines of its own."""
    text = step.task or call(step.tool or step.template or step.kind, step.args, None)
    if step.for_each is not None:
        text += f" for each of {as_text(step.for_each)}"
    text += f" when {step.when}" if step.when else ""
    if step.tools is not None and max_width is None:
        text += f" (tools: {', '.join(step.tools) or 'none'})"
    if step.fallback:
        text += (
            f"; if it fails, {step.fallback.task or call(str(step.fallback.tool), step.fallback.args, None)}"
        )
    if step.code and max_width is None:
        return "\n    ".join([one_line(text), *map(escape_controls, step.code.splitlines())])
    return one_line(f"{text}: {step.code}" if step.code else text, max_width)


def count(number: int, noun: str) -> str:
    """Format a number with its noun: "1 step", "2 steps"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(start: datetime | None, end: datetime | None = None) -> str:
    """Format the time from `start` to `end`, or until now."""
    if start is None:
        return ""
    seconds = max(((end or datetime.now(UTC)) - start).total_seconds(), 0)
    if seconds < 120:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def step_time(step: StepReport) -> str:
    """Format how long a step ran, or has been running."""
    return span(step.started_at, step.finished_at) if step.finished_at or step.status == "in_progress" else ""


def tokens(usage: Usage) -> str:
    """Format a total of tokens, with `~` if it is estimated."""
    total = usage.prompt_tokens + usage.completion_tokens
    return f"{'~' if usage.estimated else ''}{total:,}" if total else ""


def cost(usage: Usage) -> str:
    """Format a cost with its currency. Empty if it is unknown."""
    if usage.cost is None or not usage.model_calls:
        return ""
    return f"{usage.cost:.6f}".rstrip("0").rstrip(".") + (f" {usage.currency}" if usage.currency else "")


def totals(goal: Goal) -> str:
    """Sum up a goal's steps, replans and usage."""
    done = sum(step.status == "completed" for step in goal.steps)
    parts = [
        f"{done:,} of {count(len(goal.steps), 'step')} done" if goal.steps else "",
        count(goal.replans, "replan") if goal.replans else "",
        count(goal.usage.model_calls, "model call"),
        tokens(goal.usage) and f"{tokens(goal.usage)} tokens",
        cost(goal.usage),
    ]
    return ", ".join(filter(None, parts))


def left_out(goal: Goal) -> list[str]:
    """Return a line for each part of a file that was not read."""
    return [one_line(f"{name}: {part}", 1000) for name, parts in goal.left_out.items() for part in parts]


def verdict(goal: Goal) -> str:
    """Say in one line how a goal ended, or that it has not."""
    status = goal.status.capitalize() if goal.ended else f"Not ended: {goal.status}"
    line = f"{status}{' in part' if goal.partial and goal.status == 'completed' else ''}"
    line += f" after {span(goal.created_at, goal.finished_at)}: {totals(goal)}."
    writes = {"Undone": goal.undone, "Not undone": goal.standing}
    lists = [f"{title}: {some([e.tool for e in effects])}." for title, effects in writes.items() if effects]
    return "\n".join(filter(None, [line, goal.error, goal.stalled_by, *lists]))


def change(event: Event) -> str:
    """What a `plan.changed` event did."""
    cause = event.data.get("cause", "")
    lists = {verb: event.data.get(verb) for verb in ("added", "replaced", "removed")}
    what = "; ".join(f"{verb} {some(ids)}" for verb, ids in lists.items() if ids)
    return f"{_CHANGES.get(cause, f'Changed ({cause})')}: {what or 'no step changed'}"


def some(ids: Sequence[str], separator: str = ", ", most: int = 8) -> str:
    """List the first ids, and count the rest."""
    more = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return separator.join(one_line(name, 40) for name in ids[:most]) + more


def table(rows: Sequence[Sequence[str]], right: Sequence[int] = (), elastic: Sequence[int] = ()) -> list[str]:
    """Aligned lines. The first row is the heading, and a column with nothing under it is left out.

    The `elastic` columns are cut so that a line fits the terminal.
    """
    used = [column for column in range(len(rows[0])) if any(row[column] for row in rows[1:])]
    widths = {column: max(cell_len(row[column]) for row in rows) for column in used}
    _narrow(widths, [column for column in elastic if column in used], terminal.width())

    def cell(text: str, column: int) -> str:
        text = cut(text, widths[column])
        padding = " " * (widths[column] - cell_len(text))
        return padding + text if column in right else text + padding

    return ["  ".join(cell(row[column], column) for column in used).rstrip() for row in rows]


def _narrow(widths: dict[int, int], elastic: Sequence[int], max_width: int | None) -> None:
    while max_width and elastic and sum(widths.values()) + 2 * (len(widths) - 1) > max_width:
        widest = max(elastic, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            return
        widths[widest] -= 1
