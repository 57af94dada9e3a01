"""`goalq usage`."""

from typing import Annotated

import typer

from goalq.goal import Usage
from goalq.serialization.model_dump import json_form
from goalq.usage import UsageRow
from goalq_api.cli import terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views import formatting

By = Annotated[str, typer.Option(metavar="KEY", help="day, model, template or metadata.NAME.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="From this UTC day: 2026-01-01, or 7d.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this UTC day, which is left out.")]

_COUNTS = ("goals", "partial", "failed", "model_calls", "prompt_tokens", "cached_tokens", "completion_tokens")


@with_flags(given=STORE)
def usage(
    by: By = "day", since: Since = None, until: Until = None, as_json: AsJson = False, *, given: Given
) -> None:
    """Total goals, outcomes, tokens and cost. The totals outlive the goals."""
    with client_from(given) as client:
        totals = client.usage(by, since=since, until=until)
    if as_json:
        terminal.emit_json(json_form(totals))
    elif totals.rows:
        heading = [by, "goals", "partial", "failed", "calls", "prompt", "cached", "completion", "cost"]
        rows = [heading, *map(_line, totals.rows)]
        terminal.emit("\n".join(formatting.table(rows, right=range(1, len(heading)), elastic=(0,))))
    else:
        terminal.say("No usage.")


def _line(row: UsageRow) -> list[str]:
    costs = [formatting.cost(Usage(model_calls=1, cost=n, currency=name)) for name, n in row.costs.items()]
    unknown = {"unpriced": row.unpriced_calls, "lost": row.lost_calls}
    costs += [formatting.count(calls, f"{kind} call") for kind, calls in unknown.items() if calls]
    name = "(none)" if row.key is None else formatting.one_line(row.key)
    return [name, *(f"{getattr(row, count):,}" for count in _COUNTS), " + ".join(costs)]
