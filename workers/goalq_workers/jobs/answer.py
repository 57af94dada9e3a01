"""The last job of a goal that succeeds: its answer."""

from typing import Any

from goalq.store import reading
from goalq_planner.answering import make_answer
from goalq_workers.asking import Asker
from goalq_workers.inputs import inputs_of_plan
from goalq_workers.job import Job


def run(job: Job) -> Any:
    state = reading.plan_state(job.store, job.goal.id)
    return make_answer(job.brief(), state, inputs_of_plan(job.store, job.goal.id, state), Asker(job))
