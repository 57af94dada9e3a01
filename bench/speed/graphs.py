"""The work that every system is given: graphs of steps that sleep."""

import json
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Self
from uuid import uuid4


@dataclass(frozen=True)
class Graph:
    name: str
    needs: dict[str, list[str]]
    """Each step's dependencies, with the steps in an order that they could run in."""
    seconds: dict[str, float]
    run: str = field(default_factory=lambda: uuid4().hex)

    def again(self) -> Self:
        return replace(self, run=uuid4().hex)

    def critical_path(self) -> float:
        ends: dict[str, float] = {}
        for step, needs in self.needs.items():
            ends[step] = max((ends[need] for need in needs), default=0) + self.seconds[step]
        return max(ends.values())

    def scaled(self, critical_path: float) -> Self:
        factor = critical_path / self.critical_path()
        return replace(self, seconds={step: seconds * factor for step, seconds in self.seconds.items()})

    def dependants(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {step: [] for step in self.needs}
        for step, needs in self.needs.items():
            for need in needs:
                found[need].append(step)
        return found

    def sources(self) -> list[str]:
        return [step for step, needs in self.needs.items() if not needs]

    def is_chain(self) -> bool:
        steps = list(self.needs)
        return all(self.needs[step] == steps[max(0, place - 1) : place] for place, step in enumerate(steps))


def chains(length: int, width: int = 1) -> Graph:
    """`width` chains of empty steps, side by side."""
    needs = {f"s{n}": [f"s{n - width}"] if n >= width else [] for n in range(length * width)}
    return Graph(f"{width} x {length}", needs, dict.fromkeys(needs, 0.0))


def read_graphs(file: Path) -> list[Graph]:
    graphs = []
    for row in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        needs = {step["id"]: list(dict.fromkeys(step["depends_on"])) for step in row["steps"]}
        ordered = {step: needs[step] for step in TopologicalSorter(needs).static_order()}
        graphs.append(Graph(row["id"], ordered, {step["id"]: step["seconds"] for step in row["steps"]}))
    return graphs
