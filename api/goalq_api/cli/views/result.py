"""How `run` and `wait` end: the answer, what to do next, and the exit status."""

import json
import shlex
from collections.abc import Iterator
from typing import NoReturn

import typer

from goalq import redis_keys
from goalq.goal import Goal, Waiting
from goalq.serialization.model_dump import json_form
from goalq_api.cli import exit_codes, inspect_workers, terminal
from goalq_api.cli.flags import Flag, Given, retyped
from goalq_api.cli.setting_flags import STORE, WORKER
from goalq_api.cli.views import formatting, waits

_RESUMED_WITH = {**WORKER, "concurrency": Flag(""), **STORE}
_INPUTS: dict[str | None, str] = {"text": " TEXT", "result": " --result JSON"}


def conclude(goal: Goal, given: Given, as_json: bool = False) -> NoReturn:
    """Print how the goal stands and its answer, then exit with the matching status."""
    terminal.say("\n".join([formatting.verdict(goal), *next_steps(goal, given)]))
    if as_json:
        terminal.emit_json(json_form(goal))
    elif goal.status == "completed":
        terminal.emit(formatting.in_full(goal.answer))
    if not goal.ended:
        raise typer.Exit(exit_codes.NOT_ENDED)
    if goal.status != "completed":
        raise typer.Exit(exit_codes.FAILED)
    raise typer.Exit(exit_codes.PARTIAL if goal.missing else exit_codes.OK)


def next_steps(goal: Goal, given: Given) -> Iterator[str]:
    """Yield what the goal waits for, and the commands that continue it."""
    where = retyped(given, STORE)
    for pending in goal.waiting:
        yield describe_pending(pending)
        yield from planned(goal) if pending.is_plan_approval else ()
        yield from (
            f"  goalq {choice.verdict} {goal.id} {_target(goal, pending)}{_INPUTS.get(choice.input, '')} "
            f"{_seen(goal, pending)}{where}"
            for choice in pending.choices
            if choice.input != "args"
        )
    yield from waits.with_commands(goal, where)
    yield from (f"Missing: {formatting.one_line(name)}" for name in goal.missing)
    yield from map("Not read: {}".format, formatting.left_out(goal))
    if goal.status == "failed":
        yield f"For the report: goalq show {goal.id}{where}"
    elif not goal.ended and is_private(goal):
        yield f"{'Then go' if goal.waiting else 'Go'} on with:\n  {resume_command(goal.id, given)}"
    elif goal.status == "queued" and not (goal.stalled_by or goal.waits_for_goal):
        yield f"No worker has taken it yet. If none is running: {inspect_workers.how_to_serve(goal.queue)}"


def is_private(goal: Goal) -> bool:
    """Whether the goal is on the private queue of a `goalq run`."""
    return goal.queue == redis_keys.private_queue(goal.id)


def resume_command(goal_id: str, given: Given) -> str:
    """Return the command that resumes a `goalq run`."""
    return f"goalq run --resume {goal_id}{retyped(given, _RESUMED_WITH)}"


def describe_pending(pending: Waiting) -> str:
    """Describe a pending decision. Its arguments are never cut, since they are what is approved."""
    subject = "The goal" if pending.step is None else f"Step {pending.step!r}"
    call = f"\n  {pending.tool}({json.dumps(pending.args, ensure_ascii=False)})" if pending.tool else ""
    kind = pending.definition.title.lower() + (f", for the role {pending.role!r}" if pending.role else "")
    reason = "\n  ".join(map(formatting.one_line, pending.reason.splitlines()))
    return f"{subject} waits ({kind}): {reason}{call}"


def planned(goal: Goal) -> Iterator[str]:
    """Describe in full each step of a plan that waits for approval."""
    return (f"  {step.id}: {formatting.work(step, None)}" for step in goal.steps if step.status != "skipped")


def _seen(goal: Goal, pending: Waiting) -> str:
    """Return the flag that keeps a command from deciding anything but what was printed with it."""
    return f"--version {goal.plan_version}" if pending.is_plan_approval else f"--entry {pending.id}"


def _target(goal: Goal, pending: Waiting) -> str:
    name = pending.step or pending.kind
    unique = sum((other.step or other.kind) == name for other in goal.waiting) == 1
    return shlex.quote(name) if unique and name.isprintable() and not name.startswith("-") else pending.id
