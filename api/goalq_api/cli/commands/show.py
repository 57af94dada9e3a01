from typing import Annotated

import typer

from goalq.client import Client, Handle
from goalq.errors import InvalidInput, NotFound
from goalq.goal import Event
from goalq.serialization.model_dump import json_form
from goalq.store.goals import events
from goalq_api.cli import terminal
from goalq_api.cli.flags import AsJson, Given, GoalId, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views.prompts import prompt_lines
from goalq_api.cli.views.report import report
from goalq_api.cli.views.result import next_steps
from goalq_api.cli.views.transcript import transcript

StepId = Annotated[str | None, typer.Option("--step", metavar="STEP", help="Print this step's transcript.")]
_JOBS = ("plan", "replan", "answer", "undo")
Job = Annotated[
    str | None, typer.Option("--job", metavar="|".join(_JOBS), help="Print this job's transcript.")
]
Prompts = Annotated[
    bool, typer.Option("--prompts", help="Print what the model was told in each call of --step or --job.")
]


@with_flags(given=STORE)
def show(
    goal_id: GoalId,
    step: StepId = None,
    job: Job = None,
    prompts: Prompts = False,
    as_json: AsJson = False,
    *,
    given: Given,
) -> None:
    """Print a goal's report: its steps, times, tokens, replans, waits, side effects and files."""
    if job is not None and (job not in _JOBS or step is not None):
        raise InvalidInput(f"--job takes one of {', '.join(_JOBS)}, and no --step.")
    if prompts and step is None and job is None:
        raise InvalidInput("--prompts needs --step or --job.")
    with client_from(given) as client:
        handle = client.handle(goal_id)
        if step is not None or job is not None:
            (_show_prompts if prompts else _show_step)(handle, step, job, as_json)
            return
        goal = handle.get()
        if as_json:
            terminal.emit_json(json_form(goal))
        else:
            waiting = (
                goal.waiting
                or goal.plan_waits_for
                or goal.waits_for_goal
                or any(step.wait_type for step in goal.steps)
            )
            pending = list(map(terminal.redacted, next_steps(goal, given))) if waiting else []
            terminal.emit("\n".join(report(goal, _history(client, goal_id), handle.effects(), pending)))


def _show_step(handle: Handle, name: str | None, job: str | None, as_json: bool) -> None:
    try:
        step = None if name is None else handle.step(name)
    except NotFound:
        if name not in _JOBS:
            raise
        step = None
    entries = handle.transcript(name) if step else handle.transcript(job=str(name or job))
    if as_json:
        about = json_form(step) if step else {"id": name or job}
        terminal.emit_json(about | {"transcript": [json_form(entry) for entry in entries]})
    else:
        terminal.emit("\n".join(transcript(step, entries)))


def _show_prompts(handle: Handle, name: str | None, job: str | None, as_json: bool) -> None:
    sent = handle.prompts(name, job=job)
    if as_json:
        terminal.emit_json({"prompts": [json_form(prompt) for prompt in sent]})
    elif sent:
        terminal.emit("\n".join(prompt_lines(sent)))
    else:
        terminal.say("It has no prompts: it called no model, or its worker did not record them.")


def _history(client: Client, goal_id: str) -> list[Event]:
    found: list[Event] = []
    while more := events.page(client.store, goal_id, None, found[-1].id if found else None).events:
        found += more
    return found
