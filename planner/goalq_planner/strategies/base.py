"""What a strategy is given, and what it returns.

A step with a strategy runs in turns. Each turn ends with the step's result, or with an expansion: new
child steps, and the step rewritten to wait for them. When they have ended, it takes its next turn.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Protocol

from goalq.goal import SideEffect
from goalq.model.calls import ModelCall
from goalq.plan import StoredStep, Strategy, StrategyOptions
from goalq.plan.references import resolve_text
from goalq.plan.state import PlanState
from goalq_planner.answer.compose import Record
from goalq_planner.prompting.goal_context import GoalContext, StepInputs


class PlanReader(Protocol):
    """Reads the rest of the goal for a strategy, on demand."""

    def inputs(self, ids: Sequence[str]) -> StepInputs:
        """Return how these steps ended."""

    def results(self, ids: Sequence[str]) -> dict[str, Any]:
        """Return these steps' results in one read. A step that did not complete has None."""

    def steps(self, ids: Sequence[str]) -> list[StoredStep]:
        """Return these steps as they are stored."""

    def are_free(self, ids: Sequence[str], parent: str) -> bool:
        """Whether `parent` may give these ids to new children."""

    def state(self) -> PlanState:
        """Return the whole plan, with each step's status."""

    def failed_before(self) -> bool:
        """Whether this step has failed in an earlier run."""

    def effects(self) -> list[SideEffect]:
        """Return the goal's unsafe calls so far, and those that a person rejected."""

    def record(self, ids: Sequence[str]) -> Record:
        """Return the calls that these steps made, and the goal's writes that have failed."""

    def calls_left(self) -> int | None:
        """Estimate how many more model calls the goal's budgets cover. None means no limit."""


@dataclass(frozen=True)
class Expansion:
    """The steps that a turn adds to the plan."""

    steps: Sequence[StoredStep]
    """The children, and then their parent."""
    version: int | None = None
    """The plan's version, for an expansion that replaces failed children."""


@dataclass(frozen=True)
class StrategyContext:
    """What a strategy is given for one turn of a step."""

    step: StoredStep
    goal_context: GoalContext
    options: StrategyOptions
    call_model: ModelCall
    plan: PlanReader
    extras: Sequence[str] = ()
    """The extra options that the goal offers its planners: see `extras_for`."""

    @property
    def is_first(self) -> bool:
        """Whether this is the step's first turn."""
        return self.step.original is None

    @property
    def original(self) -> StoredStep:
        """The step as it was before any turn rewrote it."""
        return self.step.original or self.step

    @cached_property
    def inputs(self) -> StepInputs:
        """How the step's own dependencies ended, leaving out its children."""
        return self.plan.inputs(self.original.dependencies)

    @cached_property
    def task(self) -> str:
        """The step's task, with its references resolved."""
        return task_text(self.step, self.inputs)

    @property
    def children(self) -> list[str]:
        """The ids of the children that the step has just waited for."""
        own = set(self.original.dependencies)
        return [name for name in self.step.dependencies if name not in own]

    def ids_for(self, names: Sequence[str]) -> list[str]:
        """Return unused ids for new children: `step:name`, or else `step(2):name`, and so on."""
        choices = (child_ids(self.step.id, names, number) for number in count(1))
        return next(ids for ids in choices if self.plan.are_free(ids, self.step.id))


StrategyFunction = Callable[[StrategyContext], Any]

CALLS_PER_TASK = 2
"""The model calls that estimates assume for one ReAct loop."""


@dataclass(frozen=True)
class StrategyDefinition:
    """All that the rest of goalq knows about a strategy."""

    name: Strategy
    turn: StrategyFunction | None = None
    """Takes one turn of a step that has this strategy. None: the step is one ReAct loop."""
    model_calls: int = CALLS_PER_TASK
    """About how many one step takes, for estimates and budgets."""
    uses_planner: bool = False
    """Whether the planner writes a goal's first plan. Otherwise the whole goal is one step."""
    planner_hint: str | None = None
    """Tells a planner when to choose it for a task. Without one, only a person can choose it."""
    hides_children: bool = False
    """Whether a replanner is spared its optional child steps, which are many and short-lived."""


def child_ids(parent: str, names: Sequence[str], number: int = 1) -> list[str]:
    """Return the ids of a parent's children. A `number` above 1 tells them from earlier children."""
    # An id with a brace could not stand in a reference.
    stem = parent.replace("{", "(").replace("}", ")")
    prefix = stem if number == 1 else f"{stem}({number})"
    return [f"{prefix}:{name}" for name in names]


def named_values(step: StoredStep, inputs: StepInputs) -> Mapping[str, Any]:
    """Return the values that the step's references stand for. A failed dependency is null."""
    return ChainMap(step.bound, dict.fromkeys(inputs.errors), inputs.results)  # type: ignore[arg-type]


def task_text(step: StoredStep, inputs: StepInputs) -> str:
    """Return the step's task with its references resolved."""
    return resolve_text(step.task or "", named_values(step, inputs))


PLANNED = "planned"
"""In a step's state: a model planned its children, so a repair may swap them for others."""
