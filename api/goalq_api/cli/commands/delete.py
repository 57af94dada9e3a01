"""`goalq delete` and `goalq erasures`."""

from functools import partial
from typing import Annotated

import typer

from goalq.errors import InvalidInput
from goalq.goal.erasure import Erased
from goalq.serialization.model_dump import json_form
from goalq_api.cli import flag_parsers, terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.prompts import confirm
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views.formatting import count

GoalId = Annotated[str | None, typer.Argument(metavar="[ID]", help="The goal's id.")]
Metadata = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Every goal with this metadata. Repeatable.")
]
EndedBefore = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Every goal that ended before this ISO time (UTC by default)."),
]
Conversation = Annotated[bool, typer.Option("--conversation", help="Every goal of the ID's conversation.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only list what would be erased.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before erasing many.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who asked. By default, your user name.")]
Limit = Annotated[int, typer.Option(metavar="N", help="The most entries to print.")]


@with_flags(given=STORE)
def delete(
    goal_id: GoalId = None,
    metadata: Metadata = None,
    ended_before: EndedBefore = None,
    conversation: Conversation = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    by: By = None,
    as_json: AsJson = False,
    *,
    given: Given,
) -> None:
    """Erase goals from Redis and the archive, for good. A goal that has not ended is cancelled first."""
    if (goal_id is None) == (not metadata and ended_before is None):
        raise InvalidInput("Say which goals to erase: an ID, or else --metadata, --ended-before or both.")
    pairs = flag_parsers.pairs(metadata or [], "--metadata")
    if len(pairs) < len(metadata or []):
        raise InvalidInput(
            "--metadata names a key twice. A goal must match all of them; erase one at a time."
        )
    with client_from(given) as client:
        erase = partial(
            client.delete,
            goal_id,
            metadata=pairs,
            ended_before=ended_before,
            conversation=conversation,
            by=by,
        )
        if dry_run or yes or (goal_id is not None and not conversation):
            erased = erase(dry_run=dry_run)
        else:
            erased = erase(among=_confirmed(erase(dry_run=True)))
    if as_json:
        terminal.emit_json(json_form(erased))
    elif dry_run and erased.goals:
        terminal.emit("\n".join(erased.goals))
    terminal.say(f"{'This would erase' if dry_run else 'Erased'} {_described(erased)}.")
    if erased.followers:
        terminal.say(f"These follow-ups stay, without their prompts: {', '.join(erased.followers)}")
    if erased.signals:
        terminal.say(f"These signals stay, for other goals: {', '.join(erased.signals)}")


@with_flags(given=STORE)
def erasures(limit: Limit = 20, as_json: AsJson = False, *, given: Given) -> None:
    """List who erased goals, and when."""
    with client_from(given) as client:
        entries = [json_form(entry) for entry in client.list_erasures(limit)]
    if as_json:
        terminal.emit_json({"erasures": entries})
    elif not entries:
        terminal.say("No erasures.")
    for entry in () if as_json else entries:
        how = " and ".join(entry["selected_by"])
        terminal.emit(f"{entry['at']}  {entry['by']} erased {count(entry['goals'], 'goal')} by {how}")


def _confirmed(preview: Erased) -> list[str]:
    """Return the goals that the person has agreed to erase, or exit."""
    if preview.goals or preview.lessons or preview.usage_days:
        what = _described(preview)
        confirm(f"Erase {what}? There is no undo.", f"This would erase {what}.", "Nothing was erased.")
    return preview.goals


def _described(erased: Erased) -> str:
    running = f" ({erased.cancelled:,} unfinished)" if erased.cancelled else ""
    lessons = f" and {count(erased.lessons, 'lesson')}" if erased.lessons else ""
    name = f", and the name on {count(erased.usage_days, 'day')} of usage" if erased.usage_days else ""
    return count(len(erased.goals), "goal") + running + lessons + name
