"""The last job of a goal that succeeds: its answer, or more steps for what the answer still lacks."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from goalq.errors import JobFailed
from goalq.model.calls import ModelCall
from goalq.model.errors import ModelError
from goalq.plan.state import PlanState
from goalq.store.goals import calls, messages, queries
from goalq.store.jobs.plan_changes import PlanChange
from goalq_planner.answer.compose import Answer, Record, make_answer
from goalq_planner.answer.missing import MOST_NAMED
from goalq_planner.prompting.goal_context import StepInputs
from goalq_planner.prompting.truncate import label
from goalq_planner.repair.additions import as_additions
from goalq_planner.repair.inherit import to_stored_repair
from goalq_planner.repair.replan import make_addition
from goalq_workers.handlers.replan import person_chose
from goalq_workers.handlers.strategy import calls_left
from goalq_workers.job.answering_task import answered_by
from goalq_workers.job.context.inputs import inputs_of_plan
from goalq_workers.job.interrupts import AbortGoal
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls import answer_stream
from goalq_workers.job.model_calls.messages import notes
from goalq_workers.job.model_calls.model_call import RecordedModelCall
from goalq_workers.job.shortfalls import shortfalls

# This answer's, the replanner's and the next answer's.
CALLS_TO_ADD_STEPS = 3
UNREAD = "unread"


def run(job: Job) -> Answer | PlanChange:
    """Return the goal's answer, with all that is missing from it."""
    state = queries.plan_state(job.store, job.goal.id)
    inputs = inputs_of_plan(job.store, job.goal.id, state)
    call_model = answer_stream.for_answer(job, RecordedModelCall(job))
    short = shortfalls(job, state)
    record = Record(
        partial(calls.of_steps, job.store, job.goal.id, list(state.steps)), [*chain(*short.values())]
    )
    answer = make_answer(
        job.goal_context(), state, inputs, call_model, record, answered_by=answered_by(job, state)
    )
    unread = _unread_messages(job)
    unmet, curable = _against_expect(job, state, answer, record)
    wanted = unread or [
        *curable,
        *(answer.missing if answer.missing and _takes_models_word(job, state, record) else ()),
    ]
    if wanted and _may_replan(job, requested=bool(unread)):
        # A partial answer is better than a goal that fails while trying to complete it.
        with suppress(JobFailed, ModelError, AbortGoal):
            return _addition(job, state, inputs, wanted, call_model, requested=bool(unread))
    call_model.finish(answer.value)
    ignored = [f"No step acted on the message: {label(text, 300)}" for text in unread]
    lacks = {"message_ignored": ignored, "expect_unmet": unmet, **short, "too_long": answer.unread}
    found = list(dict.fromkeys(chain(*lacks.values())))
    by_answer = "answer_incomplete" if answer.missing and not job.goal.partial else None
    cause = next((cause for cause, names in lacks.items() if names), by_answer)
    more = [f"And {len(found) - MOST_NAMED:,} more."] if len(found) > MOST_NAMED else []
    return Answer(answer.value, [*found[:MOST_NAMED], *more, *answer.missing], cause=cause)


def _unread_messages(job: Job) -> list[str]:
    """Return the messages that came after the goal's last model call."""
    goal = job.goal
    noted = job.journal.remembers(UNREAD) or job.journal.replayed.get(UNREAD)
    if not noted and (goal.messages == goal.messages_read or notes(job)):
        return []

    def read() -> list[str]:
        return [message.text for message in messages.of_goal(job.store, goal) if not message.read]

    return list(job.journal.remember(UNREAD, read))


def _against_expect(
    job: Job, state: PlanState, answer: Answer, record: Record
) -> tuple[list[str], list[str]]:
    """Return what the goal's `expect` finds wrong, and the part of it that more steps may cure."""
    expect = job.spec.expect
    if expect is None:
        return [], []
    made = [call.model_copy(update={"result": None}) for _, call in record.calls()]
    # An added step would have no condition, and a person has already said no.
    barred = {state.steps[name].tool for name in state.not_taken}
    barred |= {effect.tool for effect in job.effects() if effect.outcome == "rejected"}
    absent = [str(call) for call in expect.unpaired(made)[0] if call.tool not in barred]
    unmet = [label(miss, 300) for miss in expect.misses(answer.value, made)]
    return unmet, [label(miss, 300) for miss in (*absent, *expect.answer_misses(answer.value))]


def _takes_models_word(job: Job, state: PlanState, record: Record) -> bool:
    """What a person chose, or what the plan could do without, is only named as missing."""
    # What a false condition ruled out looks missing to a model, and a new step has no such condition.
    return not (job.goal.partial or record.shortfalls or state.not_taken or person_chose(job))


def _may_replan(job: Job, *, requested: bool) -> bool:
    if job.goal.replans >= job.goal.max_replans or job.runtime.gateway.missing():
        return False
    left = None if requested else calls_left(job)
    return left is None or left >= CALLS_TO_ADD_STEPS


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
    steps = to_stored_repair(patch, state, job.toolbox)
    if not requested:
        steps = as_additions(steps, state, effects)
    return PlanChange("replan", steps, version=state.version)
