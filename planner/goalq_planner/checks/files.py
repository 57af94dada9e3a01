"""Checking what a person's file holds, be it a plan or a template."""

from typing import Any

from goalq.errors import Fault
from goalq.plan import Plan
from goalq.template.parse import examine_template, is_template
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_data, check_given_plan


def check_file(data: Any, toolbox: Toolbox | None) -> tuple[Plan | None, list[Fault]]:
    """As `check_data`. A template's plan keeps its references to parameters, and is for judging only."""
    if not is_template(data):
        return check_data(data, toolbox)
    template, faults = examine_template(data, lambda plan: check_given_plan(plan, toolbox))
    return Plan(goal=template.goal, steps=template.steps) if template else None, faults
