"""Counts what tools report with `goalq.report_usage` against their goal's budgets."""

import logging

from goalq.goal import Usage
from goalq.tools.usage import UsageReport
from goalq_workers.job.interrupts import AbortGoal
from goalq_workers.job.job import Job

log = logging.getLogger(__name__)
_BUDGETS = {"max_cost": "cost", "max_tokens": "tokens", "max_model_calls": "calls"}


def record(job: Job, report: UsageReport) -> None:
    """Add the report to the usage of the job and its goal."""
    usage = Usage(**report.model_dump(exclude={"model"}))
    gateway = job.runtime.gateway
    if report.cost is None and report.model:
        usage = gateway.priced(report.model, usage)
    elif report.cost is not None and report.currency is None:
        model = gateway.routes.model_for("step")
        usual = job.goal.usage.currency or (gateway.priced(model, Usage()).currency if model else None)
        usage.currency = usual or "USD"
    if usage.cost is None and job.goal.max_cost is not None:
        log.warning("max_cost misses a tool's usage: give report_usage a cost, or a model of known price.")
    job.journal.used(usage, report.model)


def check_budgets(job: Job) -> None:
    """Stop the goal if tools have taken it past a budget. Their usage is known only once it is spent."""
    goal = job.goal
    for budget, unit in _BUDGETS.items() if goal.tools_report_usage else ():
        # Sums of floats overshoot: three times 0.1 is more than 0.3.
        if (limit := getattr(goal, budget)) is not None and round(goal.spent[unit], 9) > limit:
            message = f"With what its tools reported, the goal has passed its {budget} of {limit}."
            raise AbortGoal("budget_exhausted", f"{message} Retry it with a larger budget to go on.")
