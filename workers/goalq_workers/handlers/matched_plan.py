"""The template whose wording a goal fits, which needs no planner call."""

import logging
from functools import cache
from typing import Any

from goalq.errors import SetupError
from goalq.plan import Plan
from goalq.store.jobs.plan_changes import PlanChange
from goalq.store.templates import TemplateRepository
from goalq_planner.checks.plans import check_given_plan
from goalq_planner.stored_steps import to_stored_steps
from goalq_planner.strategies.template import template_faults
from goalq_workers.job.job import Job

log = logging.getLogger(__name__)

MATCH = "match"


def matched_plan(job: Job) -> PlanChange | None:
    """Return the plan of the template that the goal matches, or None if the planner must make one.

    No person chose the template for this goal, so its steps have only a planner's authority.
    """
    journal, found = job.journal, None
    if not (journal.remembers(MATCH) or journal.replayed.get(MATCH) or (found := _find(job))):
        return None
    noted = journal.remember(MATCH, lambda: found)
    steps = to_stored_steps(Plan.model_validate(noted["plan"]).steps, "planner", job.toolbox)
    return PlanChange("plan", steps, template=noted["template"])


def _find(job: Job) -> dict[str, Any] | None:
    goal, settings = job.goal, job.runtime.settings
    # A planner that has begun goes on, and only a planner can read a message.
    if not settings.match_templates or job.record.length or goal.drafting or goal.messages:
        return None
    try:
        found = TemplateRepository(job.store, goal.tenant, settings.templates).match(job.spec)
    except SetupError as error:
        log.warning("Goal %s is matched against no template. %s", goal.id, error)
        return None
    if found is None:
        return None
    name, plan = found
    faults = check_given_plan(plan, job.toolbox)
    if faults := faults or template_faults(plan.steps, cache(job.template), job.toolbox):
        log.info(
            "Goal %s fits the template %r, but goes to the planner. %s", goal.id, name, faults[0].message
        )
        return None
    return {"template": name, "plan": plan.model_dump(mode="json", exclude_defaults=True)}
