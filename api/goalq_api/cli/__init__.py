"""The command line. A command's module is imported only when that command runs."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from goalq.gc_tuning import importing
from goalq_api.cli import terminal
from goalq_api.cli.exit_codes import reporting_errors

# name: (its function or group, as "module:function" under goalq_api.cli.commands; its line in the help)
COMMANDS = {
    "demo": ("demo:demo", "Watch a goal branch, fail and replan, with no set-up."),
    "run": ("run:run", "Run one goal here, and print its answer."),
    "submit": ("submit:submit", "Enqueue a goal for the workers, and print its id."),
    "worker": ("worker:worker", "Take goals from queues until stopped."),
    "wait": ("wait:wait", "Follow a goal until it ends or waits for a person."),
    "show": ("show:show", "Print a goal's report, or a step's transcript."),
    "list": ("listing:list_goals", "List recent goals."),
    "usage": ("usage:usage", "Total goals and cost by day, model, template or metadata."),
    "artifact": ("artifact:artifact", "Download a file that a goal saved."),
    "send": ("control:send", "Give a running goal a message."),
    "export": ("export:export", "Write all of a goal to one file."),
    "replay": ("replay:replay", "Run an export through today's code, and show where it differs."),
    "delete": ("delete:delete", "Erase goals by id, metadata or age."),
    "erasures": ("delete:erasures", "List who erased goals, and when."),
    "cancel": ("control:cancel", "Stop a goal."),
    "undo": ("control:undo", "Undo the writes of a goal that has ended."),
    "retry": ("control:retry", "Continue from a failure, or redo a step."),
    "approve": ("control:approve", "Let a waiting call or plan go ahead."),
    "reject": ("control:reject", "Refuse a waiting call or plan."),
    "answer": ("control:answer", "Answer a goal's question."),
    "signal": ("signal:signal", "Wake the steps that wait for a signal."),
    "edit": ("edit:edit", "Add, replace or remove a goal's steps."),
    "check": ("check:check", "Validate and analyse a plan."),
    "plan": ("plan:plan", "Make a plan without running it."),
    "review": ("review:review", "Compare a finished goal with what its plan expected."),
    "eval": ("evaluate:evaluate", "Run goals with known outcomes, and report how many are right."),
    "batch": ("batch:commands", "Run a goal for each row of a file, under one shared cap."),
    "template": ("template:commands", "Save, list and delete plans with parameters."),
    "experience": ("experience:commands", "List and delete what goals have taught the planner."),
    "schedule": ("schedule:commands", "Submit a goal at a time, or on a cron line."),
    "serve": ("serve:serve", "Serve the HTTP API and the web page."),
    "mcp": ("mcp:mcp", "Serve goalq to other agents and editors, over MCP."),
    "up": ("up:up", "Start Redis, a worker, the API and Flower here."),
    "flower": ("flower:flower", "Watch the workers and their tasks in Flower."),
    "ping": ("ping:ping", "Exit with 0 if a worker on this machine answers."),
    "doctor": ("doctor:doctor", "Test the set-up, and say what to change."),
}


class _Commands(TyperGroup):
    """Holds a name and a line of help for each command, and loads the one that is asked for."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with importing():  # Typer imports pydantic here.
            return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        terminal.command = name
        return name, load_command(name) if name else None, rest


def load_command(name: str) -> Any:
    """Import the command `name` and return it as a Click command."""
    module, function = COMMANDS[name][0].split(":")
    # Rich's help takes longer to import than all the rest of `--help`.
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    with importing():
        found = getattr(import_module(f"{__name__}.commands.{module}"), function)
    if isinstance(found, typer.Typer):
        return typer.main.get_group(found)
    app.command(name)(found)
    return typer.main.get_command(app)


def main(args: Sequence[str] | None = None) -> None:
    """Run the `goalq` command. It always ends with SystemExit."""
    terminal.prepare()
    commands = _Commands(
        name="goalq",
        help="A task queue for goals: planned by a model, run on Celery workers, safe through crashes.",
        commands=[TyperCommand(name, short_help=line) for name, (_, line) in COMMANDS.items()],
        no_args_is_help=True,
        rich_markup_mode=None,
    )
    given = [_decoded(arg) for arg in (sys.argv[1:] if args is None else args)]
    if given == ["--version"]:
        from importlib.metadata import version

        terminal.emit(f"goalq {version('goalq')}")
        sys.exit(0)
    with reporting_errors():
        commands.main(given, prog_name="goalq")


def _decoded(arg: str) -> str:
    """Under an ASCII locale, text that was typed as UTF-8 arrives as escaped bytes. Paths must stay so."""
    if arg.isprintable() or os.path.lexists(arg):
        return arg
    try:
        return arg.encode(errors="surrogateescape").decode()
    except UnicodeError:
        return arg
