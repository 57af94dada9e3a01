"""`goalq replay`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from goalq.serialization.model_dump import json_form
from goalq_api.cli import exit_codes, terminal
from goalq_api.cli.flags import AsJson, Flag, Given, with_flags
from goalq_api.cli.graceful_shutdown import interruptible
from goalq_api.cli.setting_flags import LOGS, MODEL, TOOLS, settings_from
from goalq_api.cli.views import formatting
from goalq_api.local_model import serve_local
from goalq_workers.replay import Replay, replay_with

File = Annotated[Path, typer.Argument(metavar="FILE", help="What `goalq export` wrote.")]
IgnorePrompts = Annotated[bool, typer.Option("--ignore-prompts", help="A changed prompt is no difference.")]
Every = Annotated[bool, typer.Option("--all", help="Print every difference, not only the first.")]

_MODEL = {
    "model": Flag("Ask this model, in place of the recorded replies. Its calls are billed.", metavar="NAME"),
    **{name: MODEL[name] for name in ("base_url", "tool_mode")},
}


@with_flags(given=TOOLS | _MODEL | LOGS)
def replay(
    file: File,
    ignore_prompts: IgnorePrompts = False,
    every: Every = False,
    as_json: AsJson = False,
    *,
    given: Given,
) -> None:
    """Run an exported goal through today's code, and print the first place where it differs.

    No tool is called, and no model unless --model names one. Without --tools, the tools are as recorded.
    Exit status: 0 no difference, 1 a difference, 2 bad input.
    """
    with interruptible(), terminal.stdout_reserved():
        settings, live = settings_from(given), "model" in given
        with serve_local(settings) if live else nullcontext(settings) as served:
            outcome = replay_with(
                file, served, model=served.model if live else None, prompts=not ignore_prompts
            )
        if as_json:
            terminal.emit_json({"same": bool(outcome)} | json_form(outcome))
        else:
            terminal.emit(terminal.redacted(_report(outcome, every, live)))
    raise typer.Exit(exit_codes.OK if outcome else exit_codes.FAILED)


def _report(outcome: Replay, every: bool, live: bool) -> str:
    goal, more = outcome.goal, len(outcome.differences) - 1
    parts = list(map(str, outcome.differences)) if every and not outcome else [str(outcome)]
    if more > 0 and not every:
        parts.append(f"And {formatting.count(more, 'later difference')}: add --all.")
    calls = formatting.count(goal.usage.model_calls, "model call")
    used = f"{calls}, {formatting.tokens(goal.usage) or 0} tokens" if live else f"{calls} replayed"
    lines = [
        f"The replay is {goal.status}: {used}; {formatting.count(len(outcome.calls), 'tool call')} replayed."
    ]
    lines += [goal.error] if goal.error else [pending.reason for pending in goal.waiting]
    if live and goal.status == "completed":
        lines.append(f"Answer: {formatting.in_full(goal.answer)}")
    return "\n\n".join([*parts, "\n".join(lines)])
