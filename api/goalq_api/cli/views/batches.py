"""What `goalq batch` prints."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column

from goalq.batch import Batch, RowResult
from goalq_api.cli import terminal
from goalq_api.cli.views import formatting

_FAILURES_SHOWN = 5
_LINE_EVERY_SECONDS = 10


class ProgressBar:
    """A bar on a terminal. Elsewhere, such as in a log, it prints a line now and then."""

    def __init__(self) -> None:
        # Only the text wraps when the terminal is narrow.
        columns = (
            BarColumn(20, table_column=Column(no_wrap=True)),
            MofNCompleteColumn(table_column=Column(no_wrap=True)),
            TimeRemainingColumn(table_column=Column(no_wrap=True)),
            TextColumn("{task.description}", markup=False, table_column=Column()),
        )
        self._bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("", visible=False)
        self._live, self._next_line = terminal.is_live(), time.monotonic() + _LINE_EVERY_SECONDS

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def submitted(self, rows: int, total: int) -> None:
        """Show how many rows have been stored."""
        self._show(rows, total, "submitted")

    def running(self, batch: Batch) -> None:
        """Show how many rows have ended."""
        self._show(batch.done, batch.rows, f"ended: {_counts(batch)}; {_usage(batch)}")

    def _show(self, done: int, total: int, text: str) -> None:
        if self._live:
            self._bar.update(self._task, completed=done, total=total, description=text, visible=True)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _LINE_EVERY_SECONDS
            terminal.say(f"{done:,} of {total:,} rows {text}")


def table(batches: Sequence[Batch]) -> list[str]:
    """A line for each batch."""
    rows = [
        [
            batch.id,
            batch.status,
            f"{batch.done:,}/{batch.rows:,}",
            f"{batch.counts.failed:,}" if batch.counts.failed else "",
            formatting.tokens(batch.usage),
            formatting.cost(batch.usage),
            formatting.one_line(batch.name or "", 50),
        ]
        for batch in batches
    ]
    heading = ["id", "status", "ended", "failed", "tokens", "cost", "name"]
    return formatting.table([heading, *rows], right=(2, 3, 4, 5), elastic=(6,))


def details(batch: Batch, failed: Iterable[RowResult], flags: str) -> Iterator[str]:
    """A batch's state, its first failures, and the commands to go on with. `flags` reach the same store."""
    status = batch.status.capitalize() if batch.ended else f"Not ended: {batch.status}"
    yield f"{status} after {formatting.span(batch.created_at, batch.finished_at)}."
    yield f"{formatting.count(batch.rows, 'row')}: {_counts(batch)}. {_usage(batch)}."
    if batch.error:
        yield f"Cancelled by {batch.cancelled_by}." if batch.cancelled_by else batch.error
    own = (row for row in islice(failed, 100) if row.error and row.error != batch.error)
    for row in islice(own, _FAILURES_SHOWN):
        yield f"  Row {row.row}, goal {row.goal_id}: {formatting.one_line(row.error or '', 160)}"
    if batch.status == "interrupted":
        yield "Its submission was interrupted. Run the same `goalq batch submit` again."
    if batch.counts.waiting:
        yield f"Waiting rows: goalq list --status attention --metadata batch={batch.id}{flags}"
    if batch.counts.failed:
        yield f"Retry:   goalq batch retry {batch.id}{flags}"
    if batch.done:
        yield f"Results: goalq batch results {batch.id} -o results.csv{flags}"


def _counts(batch: Batch) -> str:
    counts = [
        *batch.counts,
        ("not submitted", batch.rows - batch.submitted),
    ]
    notes = {"completed": f" ({batch.partial:,} in part)"} if batch.partial else {}
    return ", ".join(f"{number:,} {name}{notes.get(name, '')}" for name, number in counts if number)


def _usage(batch: Batch) -> str:
    tokens = formatting.tokens(batch.usage) or "0"
    parts = [f"{tokens} tokens" if batch.max_tokens is None else f"{tokens} of {batch.max_tokens:,} tokens"]
    cost = formatting.cost(batch.usage)
    parts.append(cost if batch.max_cost is None else f"cost {cost or 0} of {batch.max_cost:g}")
    return ", ".join(filter(None, parts))
