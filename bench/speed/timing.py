"""Runs graphs on a system, checks what its steps recorded, and times them by that alone."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

from bench.speed.graphs import Graph
from bench.speed.stamps import Stamp
from bench.speed.systems.system import RunFailed, System

POLL_SECONDS = 0.02
STALL_SECONDS = 45


@dataclass(frozen=True)
class Timing:
    runs: dict[str, list[Stamp]]
    cpu: dict[str, float]

    @property
    def stamps(self) -> list[Stamp]:
        return [stamp for stamps in self.runs.values() for stamp in stamps]

    @property
    def steps(self) -> int:
        return len(self.stamps)

    @property
    def seconds(self) -> float:
        return span(self.stamps)

    def costs(self) -> dict[str, float]:
        return {f"{part}_cpu_ms": 1000 * seconds / self.steps for part, seconds in self.cpu.items()}


def check(graph: Graph, stamps: Sequence[Stamp]) -> None:
    """Raises RunFailed unless each step ran once, after its dependencies."""
    counts = Counter(stamp.step for stamp in stamps)
    for step in {*graph.needs, *counts}:
        if counts[step] != (step in graph.needs):
            raise RunFailed(f"In {graph.name}, step {step} ran {counts[step]} times.")
    ends = {stamp.step: stamp.end for stamp in stamps}
    for stamp in stamps:
        for need in graph.needs[stamp.step]:
            if stamp.start < ends[need]:
                raise RunFailed(f"In {graph.name}, step {stamp.step} started before {need} had ended.")


def span(stamps: Sequence[Stamp]) -> float:
    """From the start of the first step to the end of the last."""
    return max(stamp.end for stamp in stamps) - min(stamp.start for stamp in stamps)


def time_graphs(system: System, graphs: Sequence[Graph], together: int | None = None) -> Timing:
    """At most `together` graphs run at a time (by default all), and their starts are spread evenly."""
    graphs = [graph.again() for graph in graphs]
    before = system.cpu()
    _run(system, graphs, together or len(graphs))
    cpu = {part: seconds - before[part] for part, seconds in system.cpu().items()}
    for graph in graphs:
        system.confirm(graph)
    system.stamps.catch_up()
    runs = {graph.run: system.stamps.runs.pop(graph.run) for graph in graphs}
    for graph in graphs:
        check(graph, runs[graph.run])
    return Timing(runs, cpu)


def _run(system: System, graphs: Sequence[Graph], together: int) -> None:
    waiting = deque(graphs)
    running: list[Graph] = []
    gap, due = graphs[0].critical_path() / together, 0.0
    while waiting or running:
        if waiting and len(running) < together and time.monotonic() >= due:
            due = time.monotonic() + gap
            running.append(waiting.popleft())
            system.start(running[-1])
            continue
        time.sleep(POLL_SECONDS)
        system.watch()
        system.stamps.catch_up()
        if time.monotonic() > max(due, system.stamps.latest) + STALL_SECONDS:
            raise RunFailed(f"No step has ended for {STALL_SECONDS} s.")
        running = [graph for graph in running if len(system.stamps.runs[graph.run]) < len(graph.needs)]
