"""`goalq schedule add`, `list`, `show` and `remove`."""

from typing import Annotated

import typer

from goalq.connection import locate
from goalq.errors import SetupError
from goalq.schedule.parse import parse_schedule
from goalq.serialization.model_dump import json_form
from goalq.store import schedules
from goalq_api.cli import terminal
from goalq_api.cli.flags import AsJson, Flag, Given, with_flags
from goalq_api.cli.goal_flags import SUBMITTED_GOAL, GoalText, read_spec
from goalq_api.cli.setting_flags import STORE, client_from, settings_from
from goalq_api.cli.views import schedules as schedule_views

ScheduleId = Annotated[str, typer.Argument(metavar="ID", help="The schedule's id.")]

TIMING = {
    "at": Flag("One time, such as '2030-01-31 09:00'.", metavar="TIME"),
    "cron": Flag("A cron line, such as '30 9 * * mon-fri'.", metavar="LINE"),
    "timezone": Flag("The zone of either, such as Asia/Shanghai (UTC).", metavar="ZONE"),
    "id": Flag("A name for it. Using it again replaces that schedule.", metavar="ID"),
    "overlap": Flag("While the last goal runs: skip, allow, replace or wait (skip).", metavar="RULE"),
    "missed": Flag("For times that passed with no worker: once, skip or all (once).", metavar="RULE"),
    "grace_seconds": Flag("How late a time may be before it is missed (60).", float, "S"),
}

commands = typer.Typer(
    name="schedule",
    help="Submit a goal at a time, or on a cron line. Any running worker fires it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
)


@commands.command()
@with_flags(timing=TIMING, fields=SUBMITTED_GOAL, given=STORE)
def add(
    goal: GoalText = None, as_json: AsJson = False, *, timing: Given, fields: Given, given: Given
) -> None:
    """Add or replace a schedule, and print its id."""
    settings = settings_from(given)
    each = read_spec(goal, fields)
    spec = parse_schedule(timing, each)
    if locate(settings).mode == "memory":
        raise SetupError("The schedule would be lost when this command ends. Set GOALQ_REDIS_URL.")
    with client_from(given, settings) as client:
        client.with_plan(each)  # A template's bad parameters are refused now, not at the first time.
        schedule = schedules.put(client.store, client.tenant, spec)
    terminal.say(schedule_views.coming(schedule))
    if as_json:
        terminal.emit_json(json_form(schedule))
    else:
        terminal.emit(schedule.id)


@commands.command("list")
@with_flags(given=STORE)
def list_schedules(as_json: AsJson = False, *, given: Given) -> None:
    """List the schedules."""
    with client_from(given) as client:
        found = client.list_schedules()
    if as_json:
        terminal.emit_json({"schedules": [json_form(schedule) for schedule in found]})
    elif found:
        terminal.emit("\n".join(schedule_views.table(found)))
    else:
        terminal.say("No schedules.")


@commands.command()
@with_flags(given=STORE)
def show(schedule_id: ScheduleId, as_json: AsJson = False, *, given: Given) -> None:
    """Print a schedule, with its next times and its last goal."""
    with client_from(given) as client:
        schedule = client.get_schedule(schedule_id)
    if as_json:
        terminal.emit_json(json_form(schedule))
    else:
        terminal.emit("\n".join(schedule_views.details(schedule)))


@commands.command()
@with_flags(given=STORE)
def remove(schedule_id: ScheduleId, *, given: Given) -> None:
    """Remove a schedule. The goals that it has submitted continue."""
    with client_from(given) as client:
        client.remove_schedule(schedule_id)
    terminal.say("Removed.")
