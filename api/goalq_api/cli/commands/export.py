"""`goalq export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from goalq.errors import InvalidInput
from goalq_api.cli import terminal
from goalq_api.cli.flags import Given, GoalId, with_flags
from goalq_api.cli.setting_flags import STORE, client_from

Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, stdout.")]


@with_flags(given=STORE)
def export(goal_id: GoalId, output: Output = None, *, given: Given) -> None:
    """Write all of a goal as one JSON document: its fields, steps, prompts, results, events and files."""
    with client_from(given) as client:
        document = client.handle(goal_id).export()
    if output is None or str(output) == "-":
        terminal.emit_json(document)
        return
    try:
        text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        output.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise InvalidInput(f"Cannot write {output}: {error.strerror}.") from None
    terminal.say(f"Saved to {output}. Run it again, with no model or tool called: goalq replay {output}")
