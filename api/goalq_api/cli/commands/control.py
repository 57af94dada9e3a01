"""The commands with which a person steers a goal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from goalq.client import Handle
from goalq.client.handle import NO_RESULT
from goalq.errors import Conflict
from goalq_api.cli import flag_parsers, terminal
from goalq_api.cli.flags import Given, GoalId, with_flags
from goalq_api.cli.goal_flags import BUDGETS, SECRETS
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views.report import retry_preview
from goalq_api.cli.views.result import is_private, resume_command

Target = Annotated[
    str,
    typer.Argument(
        metavar="STEP", help="A step, a waiting entry's id, or plan or provider for the goal's own."
    ),
]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why. It is recorded with the goal.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who decided. By default, your user name.")]
Version = Annotated[
    int | None, typer.Option(metavar="N", help="The plan's version that you saw. Refuse if it has changed.")
]
Entry = Annotated[
    str | None,
    typer.Option(metavar="ID", help="The waiting entry that you saw. Refuse if STEP now has another."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only list what would run again.")]
Redone = Annotated[
    str | None, typer.Option("--step", metavar="STEP", help="Redo it and all that follows it.")
]
Edited = Annotated[
    str | None, typer.Option(metavar="JSON", help="Run the call with these arguments instead.")
]
Outcome = Annotated[
    str | None,
    typer.Option(metavar="JSON", help="For an unknown outcome: record this, and do not call again."),
]


@with_flags(given=STORE)
def send(
    goal_id: GoalId,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What the goal should also know or do.")],
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who sent it. By default, your user name.")
    ] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="The same key gives one message.")
    ] = None,
    untrusted: Annotated[bool, typer.Option("--untrusted", help="An outsider wrote the text.")] = False,
    *,
    given: Given,
) -> None:
    """Give a running goal a message, which its next model call or replan reads."""
    with _steering(goal_id, given, "Sent.") as handle:
        handle.send(text, by=by, idempotency_key=idempotency_key, untrusted=untrusted)


@with_flags(given=STORE)
def cancel(goal_id: GoalId, reason: Reason = None, by: By = None, *, given: Given) -> None:
    """Stop a goal. Nothing new starts, running steps stop at their next call, and writes are undone."""
    with _steering(goal_id, given, "Cancelled.") as handle:
        handle.cancel(reason, by=by)


@with_flags(fields=SECRETS, given=STORE)
def undo(goal_id: GoalId, by: By = None, *, fields: Given, given: Given) -> None:
    """Undo the writes of a goal that has ended, newest first."""
    with _steering(goal_id, given, "Undoing.") as handle:
        handle.undo(by=by, **fields)


@with_flags(budgets=BUDGETS | SECRETS, given=STORE)
def retry(
    goal_id: GoalId,
    step: Redone = None,
    dry_run: DryRun = False,
    version: Version = None,
    by: By = None,
    *,
    budgets: Given,
    given: Given,
) -> None:
    """Continue from a goal's failure, or redo a step. Budgets that are given replace the goal's."""
    if dry_run:
        with client_from(given) as client:
            terminal.emit("\n".join(retry_preview(client.handle(goal_id).preview_retry(step))))
        return
    with _steering(goal_id, given, "Retrying.") as handle:
        handle.retry(step, by=by, version=version, **budgets)


@with_flags(given=STORE)
def approve(
    goal_id: GoalId,
    step: Target,
    args: Edited = None,
    result: Outcome = None,
    entry: Entry = None,
    version: Version = None,
    by: By = None,
    *,
    given: Given,
) -> None:
    """Let a waiting call or plan go ahead. A call whose outcome is unknown runs again."""
    edited = None if args is None else flag_parsers.json_object(args, "--args")
    outcome = NO_RESULT if result is None else flag_parsers.json_value(result, "--result")
    with _steering(goal_id, given, "Approved.") as handle:
        handle.approve(_as_seen(handle, step, entry), args=edited, result=outcome, by=by, version=version)


@with_flags(given=STORE)
def reject(
    goal_id: GoalId,
    step: Target,
    reason: Reason = None,
    entry: Entry = None,
    version: Version = None,
    by: By = None,
    *,
    given: Given,
) -> None:
    """Refuse a waiting call or plan. A rejected call never runs."""
    with _steering(goal_id, given, "Rejected.") as handle:
        handle.reject(_as_seen(handle, step, entry), reason, by=by, version=version)


@with_flags(given=STORE)
def answer(
    goal_id: GoalId,
    step: Target,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The answer.")],
    entry: Entry = None,
    by: By = None,
    *,
    given: Given,
) -> None:
    """Answer a step's question, or advise a goal that has run out of replans."""
    with _steering(goal_id, given, "Answered.") as handle:
        handle.answer(_as_seen(handle, step, entry), text, by=by)


def _as_seen(handle: Handle, step: str, entry: str | None) -> str:
    """Return what to decide: `entry` if it is given, once it is known to be what `step` waits for."""
    if entry and not any(w.id == entry and step in (w.id, w.step or w.kind) for w in handle.get().waiting):
        raise Conflict(
            f"{step!r} does not wait with the entry {entry}. See what waits now: goalq show {handle.id}"
        )
    return entry or step


@contextmanager
def _steering(goal_id: str, given: Given, done: str) -> Iterator[Handle]:
    with client_from(given) as client:
        yield client.handle(goal_id)
        goal = client.get(goal_id)
    terminal.say(done)
    if is_private(goal) and not goal.ended:
        terminal.say(
            f"If its run has exited, continue with its --tools and: {resume_command(goal_id, given)}"
        )
