"""`goalq batch`: submit, follow, read, retry and cancel batches."""

import math
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from goalq.batch import Batch
from goalq.batch.results import as_csv
from goalq.batch.rows import MAX_FILE_BYTES, RowFile, Rows
from goalq.client.batches import POLL_SECONDS, BatchHandle
from goalq.connection import locate
from goalq.errors import InvalidInput, SetupError
from goalq.serialization.model_dump import json_form
from goalq_api.cli import exit_codes, terminal
from goalq_api.cli.commands.control import DryRun
from goalq_api.cli.commands.wait import Timeout
from goalq_api.cli.flags import AsJson, Flag, Given, retyped, with_flags
from goalq_api.cli.goal_flags import GOAL, SECRETS
from goalq_api.cli.graceful_shutdown import interruptible
from goalq_api.cli.prompts import confirm
from goalq_api.cli.setting_flags import STORE, client_from, settings_from
from goalq_api.cli.views import batches as view
from goalq_api.cli.views.report import batch_retry_preview

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before unsafe calls are made again.")]
BatchId = Annotated[str, typer.Argument(metavar="ID", help="The batch's id.")]
RowsFile = Annotated[str, typer.Argument(metavar="ROWS", help="A CSV, xlsx or JSON Lines file; - is stdin.")]
Text = Annotated[str | None, typer.Option(metavar="TEXT", help="Each row's goal, with ${params.COLUMN}.")]
Key = Annotated[str | None, typer.Option(metavar="KEY", help="A new key runs the same rows as a new batch.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .xlsx or .jsonl.")
]
Status = Annotated[str | None, typer.Option(metavar="NAME", help="Only such rows, such as failed.")]
RemoveCap = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Take away max_tokens or max_cost. Repeatable.")
]

LIMITS = {
    "max_tokens": Flag("The most tokens for all rows together.", int, "N"),
    "max_cost": Flag("The most money for all rows together.", float, "AMOUNT"),
    "concurrency": Flag("How many rows run at once (64).", int, "N"),
    "row_max_tokens": Flag("The most tokens for one row.", int, "N"),
    "row_max_cost": Flag("The most money for one row.", float, "AMOUNT"),
}
EACH_ROW = {name: flag for name, flag in GOAL.items() if name not in (*LIMITS, "files")}
NAME = {"name": Flag("What lists call the batch.", metavar="TEXT")}
REPEATS = {"repeated_rows": Flag("skip or run the rows that an earlier batch has run.", metavar="WHAT")}

commands = typer.Typer(
    name="batch",
    help="Run a goal for each row of a file, under one shared cap.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
)


@commands.command()
@with_flags(fields=NAME | LIMITS | REPEATS | EACH_ROW, given=STORE)
def submit(
    rows: RowsFile, goal: Text = None, idempotency_key: Key = None, *, fields: Given, given: Given
) -> None:
    """Check every row, enqueue a goal for each, and print the batch's id alone.

    The same command again goes on after an interruption, and doubles nothing. --param gives the value of an
    empty cell.
    """
    settings = settings_from(given)
    if goal is None and "plan" not in fields and "template" not in fields:
        raise InvalidInput("Say what each row should do: give --goal TEXT, --plan FILE or --template NAME.")
    if locate(settings).mode == "memory":
        raise SetupError("The batch would be lost when this command ends. Set GOALQ_REDIS_URL.")
    source: Rows = RowFile("The input", sys.stdin.buffer.read(MAX_FILE_BYTES + 1)) if rows == "-" else rows
    try:
        with interruptible(), client_from(given, settings) as client, view.ProgressBar() as bar:
            handle = client.enqueue_batch(
                source, {"goal": goal, **fields}, idempotency_key=idempotency_key, progress=bar.submitted
            )
    except KeyboardInterrupt:
        terminal.say("Interrupted. The rows that were stored run. Run the same command again for the rest.")
        raise typer.Exit(exit_codes.NOT_ENDED) from None
    if handle.existed:
        terminal.say(
            "This batch was submitted before, so no row is doubled. A new --idempotency-key runs it anew."
        )
    terminal.emit(handle.id)


@commands.command()
@with_flags(given=STORE)
def wait(batch_id: BatchId, timeout: Timeout = None, as_json: AsJson = False, *, given: Given) -> None:
    """Show a batch's progress until no row can go on by itself.

    Exit status: 0 every row completed, 1 ended otherwise, 2 bad input or set-up, 3 not ended yet,
    4 something is missing from a row.
    """
    until = math.inf if timeout is None else time.monotonic() + timeout
    with interruptible(), client_from(given) as client:
        handle = client.batch(batch_id)
        batch = handle.get()
        with suppress(KeyboardInterrupt), view.ProgressBar() as bar:
            while batch.status == "running" and time.monotonic() < until:
                bar.running(batch)
                time.sleep(POLL_SECONDS)
                batch = handle.get()
        _report(handle, batch, as_json, given)
        if batch.status != "completed":
            raise typer.Exit(exit_codes.FAILED if batch.ended else exit_codes.NOT_ENDED)
        if batch.partial and any(row.missing for row in handle.results()):
            raise typer.Exit(exit_codes.PARTIAL)


@commands.command()
@with_flags(given=STORE)
def show(batch_id: BatchId, as_json: AsJson = False, *, given: Given) -> None:
    """Print a batch's progress, its usage and its first failures."""
    with client_from(given) as client:
        handle = client.batch(batch_id)
        _report(handle, handle.get(), as_json, given)


@commands.command("list")
@with_flags(given=STORE)
def list_batches(
    limit: Annotated[int, typer.Option(metavar="N", help="How many.")] = 20,
    after: Annotated[
        str | None, typer.Option(metavar="ID", help="The last batch of the page before.")
    ] = None,
    as_json: AsJson = False,
    *,
    given: Given,
) -> None:
    """List recent batches."""
    with client_from(given) as client:
        found = client.list_batches(limit, after)
    if as_json:
        terminal.emit_json({"batches": [json_form(batch) for batch in found]})
    elif found:
        terminal.emit("\n".join(view.table(found)))
    else:
        terminal.say("No batches.")


@commands.command()
@with_flags(given=STORE)
def results(batch_id: BatchId, output: Output = None, status: Status = None, *, given: Given) -> None:
    """Write each row's columns and outcome, in the input's order. With no file, print them as CSV."""
    with client_from(given) as client:
        handle = client.batch(batch_id)
        if not (batch := handle.get()).ended:
            terminal.say(f"Only {batch.done:,} of {batch.rows:,} rows have ended so far.")
        if output:
            handle.save_results(output, status=status)
        elif sys.stdout.isatty():
            terminal.emit(as_csv(handle.results(status=status)).replace("\r\n", "\n").rstrip())
        else:
            terminal.emit_bytes(as_csv(handle.results(status=status)).encode(errors="replace"))


@commands.command()
@with_flags(limits=LIMITS | SECRETS, given=STORE)
def retry(
    batch_id: BatchId,
    remove_cap: RemoveCap = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    *,
    limits: Given,
    given: Given,
) -> None:
    """Continue the failed rows from their failures, with any limits changed. Completed rows stay."""
    with client_from(given) as client:
        handle = client.batch(batch_id)
        preview = handle.preview_retry()
        if dry_run or preview.repeats:
            terminal.emit("\n".join(batch_retry_preview(preview)))
        if dry_run:
            return
        if preview.repeats and not yes:
            confirm("Make these calls again?", "These calls would be made again.", "Nothing was retried.")
        retried = handle.retry(seen=preview.seen, remove_caps=remove_cap or (), **limits)
    terminal.say(f"Rows retried: {retried:,}.")


@commands.command()
@with_flags(given=STORE)
def cancel(batch_id: BatchId, *, given: Given) -> None:
    """Start no more rows, and cancel those that have not ended."""
    with client_from(given) as client:
        client.batch(batch_id).cancel()
    terminal.say("Cancelled.")


def _report(handle: BatchHandle, batch: Batch, as_json: bool, given: Given) -> None:
    if as_json:
        terminal.emit_json(json_form(batch))
    else:
        terminal.emit("\n".join(view.details(batch, handle.results(status="failed"), retyped(given, STORE))))
