"""Lets a plan's one task write the goal's answer, so that no `answer` call has to restate it."""

from functools import partial

from goalq.plan import StoredStep
from goalq.plan.state import PlanState
from goalq.store.goals import calls, queries
from goalq.store.records import step_job
from goalq.transcript import Noted, Returned
from goalq_planner.answer.compose import Record, answering_task, calls_and_tools, top_level
from goalq_planner.prompting.goal_context import StepInputs
from goalq_workers.job.job import Job

GIVES_ANSWER = "gives_answer"
# While a goal's last step runs, so may its planner, a replan and some notifications.
_BUSY_BESIDE_LAST = 20


def briefing(job: Job, step: StoredStep, inputs: StepInputs) -> dict[str, list[str]] | None:
    """Return what an answer's writer is told of the calls, if this task is that writer. Otherwise None."""
    journal = job.journal
    noted = journal.remembers(GIVES_ANSWER) or journal.replayed.get(GIVES_ANSWER)
    if not (noted or _may_be_told(job, step)):
        return None
    state = queries.plan_state(job.store, job.goal.id)
    shown = {step.id, *inputs.results, *inputs.earlier}
    if not noted and (answering_task(state) != step.id or any(s.id not in shown for s in top_level(state))):
        return None
    journal.remember(GIVES_ANSWER, lambda: True)
    others = [name for name in state.steps if name != step.id]
    return calls_and_tools(
        job.runtime.toolbox, Record(partial(calls.of_steps, job.store, job.goal.id, others))
    )


def answered_by(job: Job, state: PlanState) -> str | None:
    """Return the task that wrote the answer, unless it left uncalled a write that it was given."""
    name = answering_task(state)
    if name is None:
        return None
    start = queries.job_record(job.store, job.goal.id, step_job(name)).base
    entries = queries.transcript(job.store, job.goal.id, step_job(name))[start:]
    was_told = any(isinstance(entry, Noted) and entry.name == GIVES_ANSWER for entry in entries)
    uncalled = set(state.steps[name].tools or ()) - {e.tool for e in entries if isinstance(e, Returned)}
    tools = job.runtime.toolbox.tools
    return name if was_told and all(n in tools and tools[n].effect == "read" for n in uncalled) else None


def _may_be_told(job: Job, step: StoredStep) -> bool:
    """Rules most tasks out without reading the plan. A conversation under way stays as it began."""
    goal = job.goal
    if job.runtime.settings.check_answers or job.record.length > job.record.base or goal.drafting:
        return False
    return goal.idle == 0 and goal.busy <= _BUSY_BESIDE_LAST and bool(step.dependencies) and not step.parent
