"""The plan that came with a goal, which needs no planner call."""

from goalq.errors import InvalidPlan
from goalq.plan import Plan
from goalq.store import reading
from goalq_planner.checks import check_plan
from goalq_workers.job import Job


def given_plan(job: Job) -> Plan | None:
    plan = reading.submitted_plan(job.store, job.goal.id)
    if plan and (faults := check_plan(plan, job.toolbox)):
        raise InvalidPlan(faults)
    return plan
