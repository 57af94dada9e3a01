"""What a strategy is given, and what it gives back.

A step with a strategy runs in turns. Each turn ends with the step's result, or with a round: new parts,
and the step rewritten to wait for them. When they have ended, the step takes its next turn.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Protocol

from goalq.goal import SideEffect
from goalq.model.calls import ModelCall
from goalq.plan import Step, StoredStep, Strategy, StrategyOptions
from goalq.plan.references import resolve_text
from goalq.plan.state import PlanState
from goalq_planner.prompting.goal_context import GoalContext, StepInputs


class PlanReader(Protocol):
    """The goal around the step, read only as far as it is wanted."""

    def inputs(self, ids: Sequence[str]) -> StepInputs: ...

    def results(self, ids: Sequence[str]) -> dict[str, Any]:
        """All at once. A step that did not complete has None."""

    def steps(self, ids: Sequence[str]) -> list[StoredStep]: ...

    def are_free(self, ids: Sequence[str], whole: str) -> bool:
        """Whether `whole` may give these ids to new parts."""

    def state(self) -> PlanState: ...

    def failed_before(self) -> bool: ...

    def effects(self) -> list[SideEffect]: ...

    def calls_left(self) -> int | None: ...


@dataclass(frozen=True)
class Expansion:
    steps: Sequence[StoredStep]
    """The parts, and then their whole."""
    version: int | None = None
    """The plan's version, for a round that writes failed parts anew."""


@dataclass(frozen=True)
class StrategyContext:
    step: StoredStep
    brief: GoalContext
    options: StrategyOptions
    ask: ModelCall
    plan: PlanReader
    extras: Sequence[str] = ()
    """The optional marks that the goal offers to its planners."""

    @property
    def is_first(self) -> bool:
        return self.step.original is None

    @property
    def original(self) -> StoredStep:
        return self.step.original or self.step

    @cached_property
    def inputs(self) -> StepInputs:
        """How the step's own dependencies ended, without its parts."""
        return self.plan.inputs(dependencies_of(self.original))

    @cached_property
    def task(self) -> str:
        return task_text(self.step, self.inputs)

    @property
    def parts(self) -> list[str]:
        """Those that it has just waited for."""
        own = set(dependencies_of(self.original))
        return [name for name in dependencies_of(self.step) if name not in own]

    def ids_for(self, names: Sequence[str]) -> list[str]:
        """`step:name` for each; if the plan has one of those, `step(2):name`, and so on."""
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


def child_ids(whole: str, names: Sequence[str], number: int = 1) -> list[str]:
    # An id with a brace could not stand in a reference.
    stem = whole.replace("{", "(").replace("}", ")")
    prefix = stem if number == 1 else f"{stem}({number})"
    return [f"{prefix}:{name}" for name in names]


def dependencies_of(step: Step) -> list[str]:
    return [*step.depends_on, *step.soft_depends_on]


def named_values(step: StoredStep, inputs: StepInputs) -> Mapping[str, Any]:
    """What the step's references stand for. A failed dependency is null."""
    return ChainMap(step.bound, dict.fromkeys(inputs.errors), inputs.results)  # type: ignore[arg-type]


def task_text(step: StoredStep, inputs: StepInputs) -> str:
    return resolve_text(step.task or "", named_values(step, inputs))


PLANNED = "planned"
"""In a step's state: a model planned its parts, so a repair may swap them for others."""
