"""Goals: what is submitted, and what is reported."""

from goalq.goal.decision_kinds import DecisionKind
from goalq.goal.doubts import Doubt
from goalq.goal.effects import SideEffect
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
    StepReport,
    Turn,
    Usage,
    Waiting,
)

__all__ = [
    "FINAL_STATUSES",
    "Artifact",
    "Conversation",
    "Decision",
    "DecisionAction",
    "DecisionKind",
    "Doubt",
    "Event",
    "Goal",
    "GoalStatus",
    "GoalSummary",
    "Message",
    "RetryPreview",
    "SideEffect",
    "StepReport",
    "Turn",
    "Usage",
    "Waiting",
]
