from typing import Annotated

import typer

from goalq.errors import InvalidInput
from goalq.experience import Experience
from goalq_api.cli import terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views import formatting

commands = typer.Typer(
    help="The lessons and plans that the planner is given, once --experience or GOALQ_EXPERIENCE is on.",
    add_completion=False,
    rich_markup_mode=None,
    no_args_is_help=True,
)

Like = Annotated[str | None, typer.Option(metavar="GOAL", help="Only entries that share words with this.")]
About = Annotated[str | None, typer.Option(metavar="GOAL", help="A goal like those that it applies to.")]
Lesson = Annotated[str, typer.Argument(metavar="TEXT", help="What the planner should know.")]
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="The entries to delete.")]
Everything = Annotated[bool, typer.Option("--all", help="Delete all of the tenant's experience.")]


@commands.command("list")
@with_flags(given=STORE)
def list_experience(about: Like = None, as_json: AsJson = False, *, given: Given) -> None:
    """List entries, newest first, or closest first with --about."""
    with client_from(given) as client:
        found = client.list_experience(about)
    if as_json:
        terminal.emit_json({"experience": [entry.model_dump(mode="json") for entry in found]})
    elif found:
        terminal.emit("\n".join(map(_lines, found)))
    else:
        terminal.say("No experience.")


@commands.command()
@with_flags(given=STORE)
def add(text: Lesson, about: About = None, *, given: Given) -> None:
    """Add a lesson of your own, and print its id."""
    with client_from(given) as client:
        terminal.emit(client.add_lesson(text, about).id)


@commands.command()
@with_flags(given=STORE)
def delete(ids: Ids = None, everything: Everything = False, *, given: Given) -> None:
    """Delete entries."""
    if bool(ids) == everything:
        raise InvalidInput("Give either the ids to delete or --all.")
    with client_from(given) as client:
        for id in dict.fromkeys(ids or ()):
            client.remove_experience(id)
            terminal.say(f"Deleted {id}.")
        if everything:
            terminal.say(f"Deleted all ({client.clear_experience():,}).")


def _lines(entry: Experience) -> str:
    head = f"{entry.id}  {entry.kind:<6}  {entry.created_at.astimezone():%m-%d %H:%M}"
    text = (f"    {formatting.one_line(line, 200)}" for line in entry.text.splitlines())
    return "\n".join([f"{head}  {formatting.one_line(entry.goal, 60)}", *text])
