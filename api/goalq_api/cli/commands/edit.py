from typing import Annotated

import typer

from goalq.plan.load import read_plan_file
from goalq.plan.parse import parse_patch
from goalq_api.cli import terminal
from goalq_api.cli.commands.control import By, Version
from goalq_api.cli.flags import Given, GoalId, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views.result import next_steps
from goalq_api.plan_edit import edit_plan

File = Annotated[str, typer.Argument(metavar="FILE", help="A patch in JSON or YAML; - is stdin.")]


@with_flags(given=STORE)
def edit(goal_id: GoalId, file: File, version: Version = None, by: By = None, *, given: Given) -> None:
    """Add, replace or remove steps that have not started. A plan that waits for approval keeps waiting."""
    patch = parse_patch(read_plan_file(file))
    with client_from(given) as client:
        edit_plan(client, goal_id, patch, version, by)
        goal = client.get(goal_id)
    terminal.say("\n".join([f"The plan is now at version {goal.plan_version}.", *next_steps(goal, given)]))
