"""The last job of a goal that succeeds: its answer."""

from typing import Any

from goalq.store import queries
from goalq_planner.answer.compose import make_answer
from goalq_workers.job.inputs import inputs_of_plan
from goalq_workers.job.job import Job
from goalq_workers.job.model_call import RecordedModelCall


def run(job: Job) -> Any:
    state = queries.plan_state(job.store, job.goal.id)
    return make_answer(
        job.brief(), state, inputs_of_plan(job.store, job.goal.id, state), RecordedModelCall(job)
    )
