"""The strategies by name. A module of this package adds its own by listing them in `DEFINITIONS`."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path

from goalq.plan import Step
from goalq_planner.strategies.base import StrategyDefinition

ITEMS_PER_LIST = 10
"""How long a list is assumed to be until a step has returned it."""

# On a step, both mean one ReAct loop.
DEFINITIONS = [StrategyDefinition("auto", uses_planner=True), StrategyDefinition("react")]


@cache
def definitions() -> Mapping[str, StrategyDefinition]:
    """Return every strategy."""
    here = Path(__file__).parent
    paths = (path.relative_to(here).with_suffix("") for path in sorted(here.rglob("[a-z]*.py")))
    modules = (import_module(".".join([__package__, *path.parts])) for path in paths)
    return {found.name: found for module in modules for found in getattr(module, "DEFINITIONS", ())}


def definition_of(step: Step) -> StrategyDefinition:
    """Return the strategy of a task. `expand` alone means that it is planned when it is ready."""
    named = definitions()[step.strategy or "react"]
    return definitions()["plan"] if step.expand and named.turn is None else named


def calls_of(step: Step) -> int:
    """Estimate the model calls that a step takes."""
    if step.task is None:
        return 0
    each = definition_of(step).model_calls
    if isinstance(step.for_each, list):
        return each * len(step.for_each)
    return each if step.for_each is None else each * ITEMS_PER_LIST
