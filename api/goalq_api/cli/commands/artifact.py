import sys
from pathlib import Path
from typing import Annotated

import typer

from goalq.errors import InvalidInput
from goalq_api.cli import terminal
from goalq_api.cli.flags import Given, GoalId, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views import formatting

Name = Annotated[str, typer.Argument(metavar="NAME", help="The artifact's name, as `show` lists it.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, stdout.")]


@with_flags(given=STORE)
def artifact(goal_id: GoalId, name: Name, output: Output = None, *, given: Given) -> None:
    """Download a file that a goal's tool saved."""
    with client_from(given) as client:
        data = client.handle(goal_id).artifact(name)
    if output is not None and str(output) != "-":
        _save(data, output)
    elif sys.stdout.isatty():
        terminal.emit(_as_text(data, name))
    else:
        terminal.emit_bytes(data)


def _save(data: bytes, path: Path) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}.") from None
    terminal.say(f"Saved {formatting.count(len(data), 'byte')} to {path}.")


def _as_text(data: bytes, name: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise InvalidInput(f"{name!r} is not text. Save it with -o FILE.") from None
