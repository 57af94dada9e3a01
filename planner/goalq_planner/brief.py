"""What every prompt may know about a goal. The goal's `metadata` is left out, so no prompt can leak it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from goalq.experience import Experience
from goalq.goal import Effect
from goalq.plan import Strategy
from goalq.tools.toolbox import Toolbox


@dataclass(frozen=True)
class EarlierGoal:
    """The goal that this one follows."""

    goal: str
    status: str
    answer: Any
    effects: Sequence[Effect]


@dataclass(frozen=True)
class Brief:
    goal: str
    toolbox: Toolbox
    """Only the tools that this goal may use."""
    context: Any = None
    strategy: Strategy = "auto"
    output_schema: dict[str, Any] | None = None
    follows: EarlierGoal | None = None
    effects: Sequence[Effect] = ()
    """The unsafe calls that this goal has made so far, and those that a person rejected."""
    recall: Callable[[], Sequence[Experience]] = tuple
    """The tenant's closest experience. Only a prompt that plans asks for it, since looking has a cost."""


@dataclass(frozen=True)
class Inputs:
    """How some steps ended: the results of those that completed and the errors of those that failed."""

    results: Mapping[str, Any] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)
    tasks: Mapping[str, str] = field(default_factory=dict)
    """What each was for: its task, or its tool and arguments."""


@dataclass(frozen=True)
class Progress:
    completed: int
    total: int
