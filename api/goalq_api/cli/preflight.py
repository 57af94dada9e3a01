"""What `run` checks before it enqueues or resumes a goal, so that a bad set-up costs nothing."""

from collections.abc import Collection
from contextlib import closing

from goalq.errors import InvalidInput, InvalidPlan, SetupError
from goalq.goal.spec import GoalSpec
from goalq.model.gateway import Gateway
from goalq.plan import Step
from goalq.settings import Settings
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.tools import given_tool_faults
from goalq_workers.job.model_calls.budgets import needs_model, price_fault
from goalq_workers.tools.builtin.optional import with_optional_tools


def usable_tools(toolbox: Toolbox, settings: Settings, allowed: Collection[str] | None = None) -> Toolbox:
    """The tools that a worker would give a goal."""
    toolbox = with_optional_tools(toolbox, settings, allowed)
    if unknown := toolbox.lacking(allowed):
        known = ", ".join(toolbox.tools)
        raise InvalidInput(
            f"The goal may use {unknown[0]!r}, but no such tool is loaded. These are: {known}."
        )
    return toolbox.only(allowed)


def check_remaining(steps: list[Step], toolbox: Toolbox) -> None:
    """Raise SetupError if the steps that are still to run need a tool or agent that is not loaded."""
    missing = [fault for fault in given_tool_faults(steps, toolbox) if fault.kind.startswith("unknown_")]
    if missing:
        raise SetupError(f"{InvalidPlan(missing)}\nGive --tools as you did when the goal was started.")


def check_model(settings: Settings, spec: GoalSpec, steps: list[Step] | None, toolbox: Toolbox) -> None:
    """Check that the model is set up and reachable, unless only tool steps remain.

    `steps` are those still to run, or None before there is a plan.
    """
    if not needs_model(steps):
        return
    with closing(Gateway(settings)) as gateway:
        if trouble := gateway.reachable():
            raise SetupError(trouble)
        if spec.max_cost is not None and (fault := price_fault(gateway, steps, toolbox)):
            raise SetupError(fault)
