"""Validates a person's file, which holds a plan or a template."""

from typing import Any

from goalq.errors import Fault
from goalq.plan import Plan
from goalq.template.parse import examine_template, is_template
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_data, check_given_plan


def check_file(data: Any, toolbox: Toolbox | None) -> tuple[Plan | None, list[Fault]]:
    """Check a plan or a template, as `check_data` checks a plan.

    A template's plan keeps its references to parameters, so it can be analysed but not run.
    """
    if not is_template(data):
        return check_data(data, toolbox)
    template, faults = examine_template(data, lambda plan: check_given_plan(plan, toolbox))
    return Plan(goal=template.goal, steps=template.steps) if template else None, faults
