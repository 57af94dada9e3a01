from typing import Annotated

import typer

from goalq.goal import GoalSummary
from goalq.serialization.model_dump import json_form
from goalq_api.cli import flag_parsers, terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views import formatting

Status = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A status, partial, or attention: anything waits for a person."),
]
Metadata = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only goals with this metadata.")
]
Cause = Annotated[
    str | None, typer.Option(metavar="CODE", help="Only goals that failed or are partial for this.")
]
FailedTool = Annotated[str | None, typer.Option(metavar="NAME", help="Only goals in which this tool failed.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Submitted since this ISO time, or 7d.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Submitted before this time.")]
Limit = Annotated[int, typer.Option(metavar="N", help="The most goals to list.")]
After = Annotated[str | None, typer.Option(metavar="CURSOR", help="Where the last page ended.")]

_HEADING = ["id", "status", "submitted", "time", "tokens", "cost", "goal"]


@with_flags(given=STORE)
def list_goals(
    status: Status = None,
    metadata: Metadata = None,
    cause: Cause = None,
    failed_tool: FailedTool = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 20,
    after: After = None,
    as_json: AsJson = False,
    *,
    given: Given,
) -> None:
    """List goals, newest first."""
    wanted = flag_parsers.pairs(metadata or (), "--metadata")
    with client_from(given) as client:
        page = client.list(
            status=status,
            metadata=wanted,
            cause=cause,
            failed_tool=failed_tool,
            since=since,
            until=until,
            limit=limit,
            after=after,
        )
    if as_json:
        terminal.emit_json(json_form(page))
    elif page.goals:
        rows = [_HEADING, *map(_row, page.goals)]
        terminal.emit("\n".join(formatting.table(rows, right=(3, 4, 5), elastic=(6,))))
    else:
        terminal.say("No goals.")
    if page.next and not as_json:
        terminal.say(f"For more, add: --after {page.next}")


def _row(goal: GoalSummary) -> list[str]:
    return [
        goal.id,
        "partial" if goal.partial and goal.status == "completed" else goal.status,
        f"{goal.created_at.astimezone():%m-%d %H:%M}",
        formatting.span(goal.created_at, goal.finished_at),
        formatting.tokens(goal.usage),
        formatting.cost(goal.usage),
        formatting.one_line(goal.goal, 50),
    ]
