"""From a window of a plan's graph to the chains and groups of a canvas.

Chains and groups can express only series-parallel graphs. A shape holds the part of the window
that they express exactly; the other steps are left for a later canvas.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from goalq.plan.graph import topological_order


@dataclass(frozen=True)
class Chain:
    """Parts that run one after another."""

    parts: tuple["Shape", ...]


@dataclass(frozen=True)
class Group:
    """Parts that run side by side."""

    parts: tuple["Shape", ...]


Shape: TypeAlias = str | Chain | Group


def compile_window(window: Mapping[str, Sequence[str]]) -> Shape:
    """The shape for a window, which maps each step to its unfinished dependencies.

    Every source is in the shape, and what precedes a step there is exactly its ancestors.
    No chain is directly in a chain, no group directly in a group, and each has several parts.
    """
    if not window:
        raise ValueError("An empty window has no shape.")
    return _Window(window).compile((1 << len(window)) - 1)[0]


def steps_of(shape: Shape) -> list[str]:
    """The steps of a shape, from left to right."""
    steps, stack = [], [shape]
    while stack:
        part = stack.pop()
        if isinstance(part, str):
            steps.append(part)
        else:
            stack.extend(reversed(part.parts))
    return steps


class _Window:
    """Steps are numbered in topological order, and a set of steps is an integer with their bits."""

    def __init__(self, window: Mapping[str, Sequence[str]]) -> None:
        self._ids = topological_order(window)
        number = {step: index for index, step in enumerate(self._ids)}
        links = [(number[step], number[needed]) for step in self._ids for needed in window[step]]
        self._ancestors = [0] * len(number)
        self._descendants = [0] * len(number)
        for step, needed in links:
            self._ancestors[step] |= self._ancestors[needed] | 1 << needed
        for step, needed in reversed(links):
            self._descendants[needed] |= self._descendants[step] | 1 << step

    def compile(self, steps: int) -> tuple[Shape, bool]:
        """The shape of these steps, and whether it holds them all."""
        if steps.bit_count() == 1:
            return self._ids[steps.bit_length() - 1], True
        if len(components := self._components(steps)) > 1:
            compiled = [self.compile(component) for component in components]
            return _join(Group, (shape for shape, _ in compiled)), all(whole for _, whole in compiled)
        if len(stages := self._stages(steps)) > 1:
            return self._chain(stages)
        return _join(Group, (self.compile(branch)[0] for branch in self._branches(steps))), False

    def _chain(self, stages: Sequence[int]) -> tuple[Shape, bool]:
        parts = []
        for stage in stages:
            shape, whole = self.compile(stage)
            parts.append(shape)
            if not whole:
                break  # The next stage would start without the steps that were left out.
        return _join(Chain, parts), whole

    def _components(self, steps: int) -> list[int]:
        components = []
        while steps:
            component = frontier = steps & -steps
            while frontier and component != steps:
                reached = 0
                for step in _members(frontier):
                    reached |= self._ancestors[step] | self._descendants[step]
                frontier = reached & steps & ~component
                component |= frontier
            components.append(component)
            steps &= ~component
        return components

    def _stages(self, steps: int) -> list[int]:
        """Cut wherever every step before the cut precedes every step after it."""
        stages = []
        stage, after_all = 0, steps
        for step in _members(steps):
            stage |= 1 << step
            steps ^= 1 << step
            after_all &= self._descendants[step]
            if after_all == steps:
                stages.append(stage)
                stage = 0
        return stages

    def _branches(self, steps: int) -> list[int]:
        """Each source with the descendants that only it leads to."""
        sources = [step for step in _members(steps) if not self._ancestors[step] & steps]
        reached = shared = 0
        for source in sources:
            shared |= reached & self._descendants[source]
            reached |= self._descendants[source]
        return [1 << source | self._descendants[source] & steps & ~shared for source in sources]


def _members(steps: int) -> Iterator[int]:
    while steps:
        lowest = steps & -steps
        yield lowest.bit_length() - 1
        steps ^= lowest


def _join(kind: type[Chain] | type[Group], shapes: Iterable[Shape]) -> Shape:
    parts: list[Shape] = []
    for shape in shapes:
        parts.extend(shape.parts if isinstance(shape, Chain | Group) and type(shape) is kind else [shape])
    return parts[0] if len(parts) == 1 else kind(tuple(parts))
