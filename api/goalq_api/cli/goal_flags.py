"""The flag for each field of a submitted goal."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from goalq.errors import InvalidInput, InvalidPlan
from goalq.files.attachments import read_local
from goalq.files.options import ReadOptions
from goalq.goal.parse import parse_spec
from goalq.goal.spec import GoalSpec
from goalq.plan import Strategy
from goalq.plan.load import read_plan_file
from goalq.tools.toolbox import Toolbox
from goalq_api.cli import flag_parsers
from goalq_api.cli.flags import Flag, Given

GoalText = Annotated[str | None, typer.Argument(metavar="[GOAL]", help="What to achieve, in plain language.")]
IdempotencyKey = Annotated[
    str | None, typer.Option(metavar="KEY", help="The same key gives the same goal, not a second one.")
]

BUDGETS = {
    "max_replans": Flag("How often a failure may be planned around (3).", int, "N"),
    "max_iterations": Flag("The most turns of one step's loop (15).", int, "N"),
    "max_parallel": Flag("The most steps at once.", int, "N"),
    "max_model_calls": Flag("The most model calls.", int, "N"),
    "max_tokens": Flag("The most tokens, read and written.", int, "N"),
    "max_cost": Flag("The most money, in the currency of the model's price.", float, "AMOUNT"),
    "deadline_seconds": Flag("Fail if not ended by then.", float, "S"),
}

SECRETS = {
    "secrets": Flag(
        "For tools alone: a variable's name, NAME=VALUE or @FILE.",
        list[str],
        "NAME",
        "--secret",
        flag_parsers.secrets,
    )
}

# What the planner is told.
PLANNING = {
    "strategy": Flag(f"One of {', '.join(get_args(Strategy))}.", metavar="NAME"),
    "strategy_options": Flag('Such as {"beam": 3}.', metavar="JSON", read=flag_parsers.json_object),
    "context": Flag(
        "Facts for the model: text, JSON or @FILE.", metavar="TEXT", read=flag_parsers.json_or_text
    ),
    "untrusted_input": Flag(
        "An outsider's text, such as a ticket, or @FILE.", metavar="TEXT", read=flag_parsers.text_or_file
    ),
    "instructions": Flag(
        "Rules for every role: text or @FILE.", metavar="TEXT", read=flag_parsers.text_or_file
    ),
    "files": Flag("A file to attach.", list[str], "PATH", "--file", lambda paths, _: read_local(paths)),
    "read_options": Flag(
        f"How to read files: {', '.join(ReadOptions.model_fields)}.",
        list[str],
        "KEY=VALUE",
        "--read-option",
        flag_parsers.pairs,
    ),
    "tools": Flag("The only tools that it may use.", list[str], "NAME", "--allow-tool", flag_parsers.names),
    "output_schema": Flag("The answer's JSON schema, or its file.", metavar="JSON", read=flag_parsers.schema),
}

GOAL = {
    "plan": Flag(
        "A ready plan, in JSON or YAML; - is stdin.", str, "FILE", read=lambda p, _: read_plan_file(p)
    ),
    "template": Flag("A template's name, in place of a plan.", metavar="NAME"),
    "params": Flag(
        "For the template, or a plan with params.", list[str], "KEY=VALUE", "--param", flag_parsers.pairs
    ),
    **PLANNING,
    "expect": Flag(
        'What it must do, such as {"calls": ["refund"]}.', metavar="JSON", read=flag_parsers.json_object
    ),
    "follows": Flag("An earlier goal that this one knows about.", metavar="ID"),
    "metadata": Flag(
        "For tools, never for the model. Or JSON.", list[str], "KEY=VALUE", read=flag_parsers.pairs
    ),
    **SECRETS,
    "queue": Flag("The queue whose workers run it.", metavar="NAME"),
    "priority": Flag("low, normal or high.", metavar="LEVEL"),
    **BUDGETS,
    "on_exhausted": Flag("With no replan left: fail, or ask a person.", metavar="fail|ask"),
    "on_failure": Flag("What other branches do once it must fail.", metavar="finish|stop"),
    "undo": Flag("Undo its writes if it fails or is cancelled (auto).", metavar="auto|ask|never"),
    "concurrency_key": Flag("Only one goal with this key runs at a time.", metavar="KEY"),
    "on_busy": Flag("If another goal has the key (wait).", metavar="wait|skip|replace"),
    "approve_plan": Flag("Wait for a person to approve the plan.", bool),
    "verify": Flag("Have a model check each task's result.", bool),
    "revisable": Flag("Let any task ask for steps to be added or skipped.", bool),
    "experience": Flag("Draw on, and add to, what earlier goals have taught.", bool),
    "approval_seconds": Flag("How long an approval may wait.", float, "S"),
    "keep_seconds": Flag("How long it is kept after it ends.", float, "S"),
    "step_retries": Flag("How often a failed step is tried again.", int, "N"),
    "step_timeout_seconds": Flag("How long a step may run.", float, "S"),
    "webhook": Flag("Gets the goal when it ends or waits.", metavar="URL"),
    "notify": Flag(
        'A Celery {"task", "queue"} that gets it too.', metavar="JSON", read=flag_parsers.json_object
    ),
}


# `run` starts its own worker, so there --model is that worker's setting.
SUBMITTED_GOAL = {**GOAL, "model": Flag("One of the models that the workers are set up for.", metavar="NAME")}


def read_spec(goal: str | None, fields: Given) -> GoalSpec:
    """Build a validated spec from a command's GOAL and flags."""
    if goal is None and "plan" not in fields and "template" not in fields:
        raise InvalidInput("Say what should be done: give a GOAL, or --plan FILE.")
    if Path(fields.get("template", "")).suffix in (".json", ".yaml", ".yml"):
        raise InvalidInput("--template takes a name. Give a file to --plan, which takes --param too.")
    return parse_spec({"goal": goal, **fields})


def refuse_faults(data: Any, toolbox: Toolbox) -> None:
    """Raise InvalidPlan with all the errors in a plan's shape, graph and tools."""
    from goalq_planner.checks.files import check_file

    if faults := check_file(data, toolbox)[1]:
        raise InvalidPlan(faults)
