"""Plans, steps and patches: their models, parsing and validation."""

from goalq.plan.models import (
    Author,
    Count,
    Fallback,
    Patch,
    Plan,
    Step,
    StoredStep,
    Strategy,
    StrategyOptions,
    ToolAccess,
)

__all__ = [
    "Author",
    "Count",
    "Fallback",
    "Patch",
    "Plan",
    "Step",
    "StoredStep",
    "Strategy",
    "StrategyOptions",
    "ToolAccess",
]
