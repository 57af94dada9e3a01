"""What follows when a model replies `needs` or `cannot`: a question for the user, or the goal's end."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TypeVar

from goalq_planner.parsing.declines import CANNOT, NEEDS, Declined
from goalq_planner.prompting.goal_context import GoalContext
from goalq_workers.job.context.answers import QUESTION, as_told
from goalq_workers.job.interrupts import AbortGoal, Delay, NeedsDecision
from goalq_workers.job.job import Job
from goalq_workers.tools.builtin.ask_user import ask_user

T = TypeVar("T")

_RETRIED = "The user asks you to try again."


def until_accepted(job: Job, goal_context: GoalContext, plan: Callable[[GoalContext], T]) -> T:
    """Call `plan`, and again with the user's answer each time that its model declines."""
    numbers = count(1)
    while True:
        try:
            return plan(goal_context)
        except Declined as declined:
            told = reply_to(job, declined, next(numbers))
            goal_context = replace(goal_context, goal=f"{goal_context.goal}\n{told}")


def reply_to(job: Job, declined: Declined, number: int) -> str:
    """Return what the model is told next. Raises until a person has answered, or has retried the goal."""
    call, question = f"{QUESTION}{number}", declined.message
    if declined.code == NEEDS and ask_user.name in job.goal_toolbox.tools:
        decision = job.journal.decision(call)
        if decision is None:
            raise NeedsDecision("question", call, question, ask_user.name, {"question": question})
        if decision.has_result:
            return as_told(decision)
    if not _ends_goal(job, declined):
        raise declined
    if job.goal.drafting:
        raise Delay(0, "It waits for the rest of the plan.", for_plan=True)
    # Once: a retry resumes this same conversation.
    if job.journal.remembers(heeded := f"heeded-{call}"):
        return _RETRIED
    job.journal.remember(heeded, lambda: True)
    raise AbortGoal(declined.code, job.runtime.redact(declined.message))


def _ends_goal(job: Job, declined: Declined) -> bool:
    """Whether no replan is tried. A step that may fail just fails, as does one whose tools a model chose."""
    step = job.step
    if step is None or step.fallback or (step.optional and step.role == "step"):
        return False
    return not (declined.code == CANNOT and step.tools is not None and step.author != "person")
