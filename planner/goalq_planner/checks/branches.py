"""Checks the steps that depend on several conditional branches."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, islice, pairwise, product
from typing import Any

from goalq.errors import Fault, InvalidPlan, JobFailed
from goalq.goal.doubts import Doubt
from goalq.plan import Step
from goalq.plan.conditions import Condition, applies_to_items
from goalq.plan.graph import dependencies, topological_order
from goalq.plan.references import REFERENCE

# Past these bounds a step is taken to be able to run.
_MOST_CONDITIONS = 8
_MOST_PAIRS = 200
_MOST_CASES = 1000

# What no set of cases covers: a search in a value, a comparison with a whole list, and the order of texts.
_OPEN_ENDED = re.compile(r"""\bin\s*+[^\s(\[]|==\s*+[(\[{]|[\]}]\s*+[=!]=|[<>]=?\s*+['"]|['"]\s*+[<>]""")
_STAND_IN = "__reference__"
_ADVICE = 'To run it after whichever branch is taken, list them in "soft_depends_on".'


class Branches:
    """The conditions that must all hold for each step to run: its own, and those of the steps it needs."""

    def __init__(self, steps: Mapping[str, Step]) -> None:
        self._needs: dict[str, list[str]] = {}
        self._conditions: dict[str, dict[str, str]] = {}
        """By step: each condition, with the step that has it."""
        self._pairs: dict[tuple[str, str], bool] = {}
        if any(step.when for step in steps.values()):
            with suppress(InvalidPlan):  # A cycle has a fault of its own.
                self._trace(steps)

    def faults(self, steps: Sequence[Step]) -> list[Fault]:
        """Return a fault for each of these steps that is the first to need two opposite conditions."""
        return [
            Fault(
                "never_runs",
                step.id,
                f"Step {step.id!r} can never run: it needs the `when` of both {pair[0]!r} and {pair[1]!r} "
                f"to hold, and they exclude each other. {_ADVICE}",
            )
            for step in steps
            if (pair := self._conflict(step.id)) and not any(map(self._conflict, self._needs[step.id]))
        ]

    def doubts(self, steps: Sequence[Step]) -> Iterator[Doubt]:
        """Yield a doubt for each of these steps that needs two branches with conditions of their own."""
        for step in steps:
            needs = [name for name in self._needs.get(step.id, ()) if self._conditions[name]]
            for one, other in combinations(needs[:_MOST_CONDITIONS], 2):
                first, second = self._conditions[one].keys(), self._conditions[other].keys()
                if first - second and second - first and not self._conflict(step.id):
                    message = f"Step {step.id!r} is skipped unless both {one!r} and {other!r} run. {_ADVICE}"
                    yield Doubt(kind="join", step=step.id, message=message)
                    break

    def _trace(self, steps: Mapping[str, Step]) -> None:
        needs = {
            name: [n for n in dependencies(step, steps) if n in steps and n not in step.soft_depends_on]
            for name, step in steps.items()
        }
        for name in topological_order(needs):
            step = steps[name]
            own = {step.when: name} if step.when and not applies_to_items(step) else {}
            inherited = {text: by for n in needs[name] for text, by in self._conditions[n].items()}
            self._conditions[name] = dict(islice((own | inherited).items(), _MOST_CONDITIONS))
        self._needs = needs

    def _conflict(self, name: str) -> tuple[str, str] | None:
        conditions = self._conditions.get(name, {})
        for pair in combinations(conditions, 2):
            if pair not in self._pairs and len(self._pairs) < _MOST_PAIRS:
                self._pairs[pair] = exclude_each_other(*pair)
            if self._pairs.get(pair):
                return conditions[pair[0]], conditions[pair[1]]
        return None


@lru_cache(maxsize=1024)
def exclude_each_other(one: str, other: str) -> bool:
    """Whether each condition can hold, but never both.

    A condition only compares, so it is enough to try its own constants, and values between them.
    """
    first, second = (set(REFERENCE.findall(text)) for text in (one, other))
    names = sorted(first | second)
    bare = [" ".join(REFERENCE.sub(_STAND_IN, text).splitlines()).strip() for text in (one, other)]
    if first.isdisjoint(second) or any(_OPEN_ENDED.search(text) for text in bare):
        return False
    try:
        cases = _cases([ast.parse(text, mode="eval") for text in bare], len(names))
        conditions = [
            Condition(REFERENCE.sub(lambda match: f"${{v{names.index(match[1])}}}", text))
            for text in (one, other)
        ]
    except (SyntaxError, ValueError, OverflowError, RecursionError, JobFailed):
        return False
    if len(cases) ** len(names) > _MOST_CASES or any(_STAND_IN in str(case) for case in cases):
        return False
    seen = {
        tuple(_holds(each, {f"v{n}": value for n, value in enumerate(values)}) for each in conditions)
        for values in product(cases, repeat=len(names))
    }
    return (True, True) not in seen and {(True, False), (False, True)} <= seen


def _cases(trees: Sequence[ast.AST], count: int) -> list[Any]:
    """The constants, and `count` values in each gap between them."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
    texts = {value for value in constants if isinstance(value, str)}
    numbers = {value for value in constants if isinstance(value, int | float)} | {0}
    numbers |= {float(text) for text in texts if re.fullmatch(r"-?\d+(\.\d+)?", text)}
    if any(isinstance(node, ast.USub) for node in nodes):
        numbers |= {-number for number in numbers}
    edges = [min(numbers) - 1, *sorted(numbers), max(numbers) + 1]
    gaps = range(1, count + 1)
    between = [low + (high - low) * n / (count + 1) for low, high in pairwise(edges) for n in gaps]
    return [None, True, False, "", *numbers, *between, *texts]


def _holds(condition: Condition, values: Mapping[str, Any]) -> bool:
    try:
        return condition.holds(values)
    except JobFailed:
        return False
