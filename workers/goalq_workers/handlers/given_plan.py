"""The plan or the template that came with a goal, which needs no planner call."""

from functools import cache

from goalq.errors import InvalidPlan
from goalq.plan import Plan
from goalq.store.goals import queries
from goalq.template.render import fill, with_rules
from goalq_planner.checks.plans import check_given_plan
from goalq_planner.strategies.template import template_faults
from goalq_workers.job import routing
from goalq_workers.job.job import Job


def given_plan(job: Job) -> Plan | None:
    """Return the submitted plan or filled-in template, validated, or None if the goal has neither."""
    plan = queries.submitted_plan(job.store, job.goal.id)
    if plan is None and job.spec.template is not None:
        template = job.template(job.spec.template)
        rules = {name: rule for name, rule in template.rules.items() if name not in job.spec.model_fields_set}
        plan = with_rules(fill(template, job.spec.params), **rules)
    if plan is None:
        return None
    faults = [
        *check_given_plan(plan, job.toolbox),
        *template_faults(plan.steps, cache(job.template), job.toolbox),
    ]
    if faults := routing.remaining_faults(job, plan.steps, faults):
        raise InvalidPlan(faults)
    return plan
