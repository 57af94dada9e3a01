"""Goals: what is submitted, and what is reported."""

from goalq.goal.models import (
    FINAL_STATUSES,
    Artifact,
    Conversation,
    Decision,
    DecisionAction,
    Event,
    Goal,
    GoalStatus,
    GoalSummary,
    Message,
    RetryPreview,
    SideEffect,
    StepReport,
    Turn,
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
    "Conversation",
    "Decision",
    "DecisionAction",
    "Effect",
    "Event",
    "Goal",
    "GoalStatus",
    "GoalSummary",
    "Message",
    "Moment",
    "PlanState",
    "RetryPreview",
    "SideEffect",
    "StepReport",
    "StepStatus",
    "Turn",
    "Usage",
    "WaitKind",
    "Waiting",
]
