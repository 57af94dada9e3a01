from collections.abc import Iterator
from typing import Annotated

import typer

from goalq.errors import NotFound
from goalq.plan.load import read_plan_file
from goalq.recurring.suggest import LEAST_GOALS, Suggestion
from goalq.serialization.json_codec import dumps
from goalq.template import Template
from goalq_api.cli import flag_parsers, terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views import formatting

commands = typer.Typer(
    help="Plans with parameters. Run one with: goalq run --template NAME --param KEY=VALUE",
    add_completion=False,
    rich_markup_mode=None,
    no_args_is_help=True,
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The template's name.")]
File = Annotated[str | None, typer.Argument(metavar="[FILE]", help="A plan with params; - is stdin.")]
FromGoal = Annotated[
    str | None, typer.Option("--goal", metavar="ID", help="Save this completed goal's plan.")
]
Examples = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="KEY=VALUE", help="With --goal: make this value of it a parameter."),
]
Description = Annotated[str | None, typer.Option(metavar="TEXT", help="What it is for.")]
Newest = Annotated[int, typer.Option(metavar="N", help="Read the newest N goals, up to 1,000.")]
Accepted = Annotated[str | None, typer.Option(metavar="NAME", help="Save the suggestion of this name.")]


@commands.command()
@with_flags(given=STORE)
def save(
    name: Name,
    file: File = None,
    goal_id: FromGoal = None,
    examples: Examples = None,
    description: Description = None,
    *,
    given: Given,
) -> None:
    """Save a file, or the plan that a goal followed."""
    plan, params = (
        None if file is None else read_plan_file(file),
        flag_parsers.pairs(examples or (), "--param"),
    )
    with client_from(given) as client:
        saved = client.save_template(name, plan, goal_id=goal_id, params=params, description=description)
    flags = "".join(f" --param {key}=..." for key, schema in saved.params.items() if "default" not in schema)
    size = formatting.count(len(saved.steps), "step")
    terminal.say(f"Saved {size}. Run it with:\n  goalq run --template {name}{flags}")


@commands.command()
@with_flags(given=STORE)
def suggest(limit: Newest = 500, accept: Accepted = None, as_json: AsJson = False, *, given: Given) -> None:
    """Suggest a template for each kind of goal that recurs and was planned alike."""
    with client_from(given) as client:
        found = client.suggest_templates(limit)
        if accept is not None:
            if not (found := [each for each in found if each.template.name == accept]):
                raise NotFound(
                    f"There is no suggestion {accept!r}. Newer goals may have changed it: look again."
                )
            client.save_template(accept, found[0].template)
            terminal.say(f"Saved {accept}. Goals that fit it now run with no planner call.")
    if as_json:
        shown = [each.model_dump(mode="json") | {"template": each.template.as_data()} for each in found]
        terminal.emit_json({"suggestions": shown})
    elif not found:
        terminal.say(f"No suggestions. One needs {LEAST_GOALS} completed goals that were planned alike.")
    elif accept is None:
        terminal.emit("\n\n".join("\n".join(_described(each)) for each in found))
        terminal.say("\nRead the steps, since a completed goal may be wrong. Then add --accept NAME.")


@commands.command("list")
@with_flags(given=STORE)
def list_templates(as_json: AsJson = False, *, given: Given) -> None:
    """List the saved templates, and those in GOALQ_TEMPLATES."""
    with client_from(given) as client:
        found = client.list_templates()
    if as_json:
        terminal.emit_json({"templates": [template.as_data() for template in found]})
    elif found:
        terminal.emit(
            "\n".join(formatting.table([["name", "steps", "params", "about"], *map(_row, found)], (1,)))
        )
    else:
        terminal.say("No templates.")


@commands.command()
@with_flags(given=STORE)
def show(name: Name, *, given: Given) -> None:
    """Print a template as JSON, to edit and save again."""
    with client_from(given) as client:
        terminal.emit_json(client.get_template(name).as_data())


@commands.command()
@with_flags(given=STORE)
def delete(name: Name, *, given: Given) -> None:
    """Delete a saved template. Goals that were submitted with it continue."""
    with client_from(given) as client:
        client.remove_template(name)
    terminal.say(f"Deleted {name}.")


def _described(suggestion: Suggestion) -> Iterator[str]:
    template, saved = suggestion.template.as_data(), suggestion.saved
    tokens = formatting.count(saved.prompt_tokens + saved.completion_tokens, "token")
    amounts = filter(
        None, [formatting.count(saved.model_calls, "model call"), tokens, formatting.cost(saved)]
    )
    goals = formatting.count(len(suggestion.goals), "goal")
    yield f"{template.pop('name')} makes the recorded calls of {goals}."
    yield f"  It would have saved: {', '.join(amounts)}"
    yield f"  Goals: {formatting.some(suggestion.goals)}"
    yield from (f"  Such as: {formatting.one_line(text, 200)}" for text in suggestion.examples)
    if suggestion.differing:
        yield f"  These fit it, and did something else: {formatting.some(suggestion.differing)}"
    for name, value in template.items():
        yield f"  {name}:"
        yield from (f"    {dumps(part)}" for part in (value if isinstance(value, list) else [value]))


def _row(template: Template) -> list[str]:
    params = [name + "?" * ("default" in schema) for name, schema in template.params.items()]
    about = formatting.one_line(template.description or template.goal or " | ".join(template.matches), 60)
    return [template.name, f"{len(template.steps):,}", formatting.some(params), about]
