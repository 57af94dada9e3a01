"""Checks that a plan or a patch can run. Each check returns all its validation errors at once."""

from typing import Any

from goalq import limits
from goalq.errors import Fault, LimitExceeded
from goalq.plan import Patch, Plan
from goalq.plan.graph import graph_faults
from goalq.plan.parse import examine_plan
from goalq.plan.state import PlanState
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.branches import Branches
from goalq_planner.checks.patches import patch_faults
from goalq_planner.checks.results import ResultShapes, reference_faults
from goalq_planner.checks.tools import given_tool_faults, tool_faults


def check_plan(plan: Plan, toolbox: Toolbox | None) -> list[Fault]:
    """Check a plan's size, graph and tools. Without a toolbox, tools and agents are not checked."""
    return _limit_faults(plan) or [*_graph_faults(plan), *tool_faults(plan.steps, toolbox)]


def check_given_plan(plan: Plan, toolbox: Toolbox | None) -> list[Fault]:
    """Check a plan that a person wrote. Unlike a model's, it may always sleep and wait for signals."""
    if faults := _limit_faults(plan):
        return faults
    shapes = ResultShapes({step.id: step for step in plan.steps}, toolbox or Toolbox())
    typos = reference_faults(plan.steps, shapes, only_typos=True)
    return [*_graph_faults(plan), *given_tool_faults(plan.steps, toolbox), *typos]


def check_patch(patch: Patch, state: PlanState, toolbox: Toolbox | None) -> list[Fault]:
    """Check a patch against the plan that it would change."""
    if faults := _limit_faults(patch):
        return faults
    branches = Branches({**state.steps, **{step.id: step for step in patch.steps}})
    return [*patch_faults(patch, state), *branches.faults(patch.steps), *tool_faults(patch.steps, toolbox)]


def check_data(data: Any, toolbox: Toolbox | None) -> tuple[Plan | None, list[Fault]]:
    """Check a person's plan, as `read_plan_file` returns it.

    The plan is None if its shape is at fault. Input past a limit raises LimitExceeded.
    """
    return examine_plan(data, lambda plan: check_given_plan(plan, toolbox))


def _graph_faults(plan: Plan) -> list[Fault]:
    return graph_faults(plan.steps) or Branches({step.id: step for step in plan.steps}).faults(plan.steps)


def _limit_faults(written: Plan | Patch) -> list[Fault]:
    """Report a size limit as a validation error, so that the model can correct its plan."""
    steps = [{key: getattr(step, key) for key in step.model_fields_set} for step in written.steps]
    try:
        limits.check_step_count(len(steps))
        limits.check_value({"steps": steps}, f"The {type(written).__name__.lower()}")
    except LimitExceeded as error:
        return [Fault(error.code, None, str(error))]
    return []
