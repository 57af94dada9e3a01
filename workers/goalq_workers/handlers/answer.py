"""The last job of a goal that succeeds: its answer, or more steps for what the answer still lacks."""

from collections.abc import Sequence
from contextlib import suppress

from goalq.errors import JobFailed
from goalq.model.calls import ModelCall
from goalq.model.errors import ModelError
from goalq.plan.state import PlanState
from goalq.store.goals import messages, queries
from goalq.store.jobs.plan_changes import PlanChange
from goalq_planner.answer.compose import Answer, make_answer
from goalq_planner.prompting.goal_context import StepInputs
from goalq_planner.repair.additions import as_additions
from goalq_planner.repair.approval_guards import to_stored_repair
from goalq_planner.repair.replan import make_addition
from goalq_workers.handlers.replan import person_chose
from goalq_workers.handlers.strategy import calls_left
from goalq_workers.job.context.inputs import inputs_of_plan
from goalq_workers.job.interrupts import AbortGoal
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls import answer_stream
from goalq_workers.job.model_calls.messages import notes
from goalq_workers.job.model_calls.model_call import RecordedModelCall

# This answer's, the replanner's and the next answer's.
CALLS_TO_ADD_STEPS = 3
UNREAD = "unread"


def run(job: Job) -> Answer | PlanChange:
    """Return the goal's answer."""
    state = queries.plan_state(job.store, job.goal.id)
    inputs = inputs_of_plan(job.store, job.goal.id, state)
    call_model = answer_stream.for_answer(job, RecordedModelCall(job))
    answer = make_answer(job.goal_context(), state, inputs, call_model)
    unread = _unread_messages(job)
    if unread or (answer.missing and _may_add_steps(job, state)):
        # A partial answer is better than a goal that fails while trying to complete it.
        with suppress(JobFailed, ModelError, AbortGoal):
            return _addition(job, state, inputs, unread or answer.missing, call_model, requested=bool(unread))
    call_model.finish(answer.value)
    return answer


def _unread_messages(job: Job) -> list[str]:
    """Return the messages that came after the goal's last model call, if a replan can still read them."""
    goal = job.goal
    if not (job.journal.remembers(UNREAD) or job.journal.replayed.get(UNREAD)):
        if goal.messages == goal.messages_read or notes(job):
            return []
        if goal.replans >= goal.max_replans or job.runtime.gateway.missing():
            return []

    def read() -> list[str]:
        return [message.text for message in messages.of_goal(job.store, goal) if not message.read]

    return list(job.journal.remember(UNREAD, read))


def _may_add_steps(job: Job, state: PlanState) -> bool:
    """What a person chose, or what the plan could do without, is only named as missing."""
    left = calls_left(job)
    if job.goal.replans >= job.goal.max_replans or (left is not None and left < CALLS_TO_ADD_STEPS):
        return False
    # What a false condition ruled out looks missing to a model, and a new step has no such condition.
    return not (job.goal.partial or state.not_taken or person_chose(job))


def _addition(
    job: Job,
    state: PlanState,
    inputs: StepInputs,
    missing: Sequence[str],
    call_model: ModelCall,
    *,
    requested: bool,
) -> PlanChange:
    """Steps that a person `requested` in a message are ordinary ones."""
    effects = job.effects()
    job.journal.remember("missing", lambda: list(missing))
    patch = make_addition(job.goal_context(effects), state, inputs, call_model, missing)
    steps = to_stored_repair(patch, state, effects, job.toolbox)
    if not requested:
        steps = as_additions(steps, state, effects)
    return PlanChange("replan", steps, version=state.version)
