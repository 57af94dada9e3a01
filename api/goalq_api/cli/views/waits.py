"""What steps wait for, other than a person: a signal, a time, a Celery task or a worker."""

import shlex
from collections.abc import Iterator

from goalq.goal import Goal, StepReport
from goalq_api.cli.views import formatting

_MOST_SHOWN = 20


def describe(step: StepReport) -> str:
    """Say what the step waits for and until when. Empty if it has no such wait."""
    until = f" until {step.waits_until.astimezone():%Y-%m-%d %H:%M:%S %Z}" if step.waits_until else ""
    what = {
        None: "",
        "sleep": "sleeps",
        "signal": f"waits for the signal {step.waits_for!r}",
        "celery_task": f"waits for the Celery task {step.waits_for}",
        "worker": f"waits for {step.waits_for}",
    }[step.wait_type]
    return formatting.one_line(what + until)


def with_commands(goal: Goal, flags: str) -> Iterator[str]:
    """Describe each wait of the goal, with the command that sends its signal."""
    if goal.waits_for_goal:
        yield f"It waits for goal {goal.waits_for_goal}, which holds its concurrency_key."
    if goal.plan_waits_for:
        yield f"The plan waits for {goal.plan_waits_for}."
    waiting = [step for step in goal.steps if step.wait_type]
    for step in waiting[:_MOST_SHOWN]:
        yield f"Step {step.id!r} {describe(step)}."
        if step.wait_type == "signal" and step.waits_for:
            end_of_flags = " --" if step.waits_for.startswith("-") else ""
            yield f"  goalq signal{flags}{end_of_flags} {shlex.quote(step.waits_for)} JSON"
    if len(waiting) > _MOST_SHOWN:
        yield f"{formatting.count(len(waiting) - _MOST_SHOWN, 'more step')} waiting."
