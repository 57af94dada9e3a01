"""Goals: what is submitted, and what is reported."""

from goalq.goal.models import (
    FINAL_STATUSES,
    Artifact,
    Event,
    Goal,
    GoalStatus,
    GoalSummary,
    SideEffect,
    StepReport,
    Usage,
    Waiting,
    WaitKind,
)
from goalq.plan.state import PlanState, StepStatus
from goalq.serialization.timestamps import Moment

Effect = SideEffect
"""An alias, kept for programs that import this name."""

__all__ = [
    "FINAL_STATUSES",
    "Artifact",
    "Effect",
    "Event",
    "Goal",
    "GoalStatus",
    "GoalSummary",
    "Moment",
    "PlanState",
    "SideEffect",
    "StepReport",
    "StepStatus",
    "Usage",
    "WaitKind",
    "Waiting",
]
