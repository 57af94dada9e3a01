"""An alias of `goalq.goal.spec`, kept for programs that import this path."""

from goalq.goal.spec import Budgets, GoalSpec, Notify

__all__ = ["Budgets", "GoalSpec", "Notify"]
