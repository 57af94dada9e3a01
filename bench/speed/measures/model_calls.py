"""Steps that wait on a model: how they scale with workers, and what each costs in memory."""

import threading
import time
from collections.abc import Sequence

import psutil

from bench.speed.graphs import chains
from bench.speed.measures.measure import CPU_COLUMNS, Measure, Row, medians
from bench.speed.options import Options
from bench.speed.stamps import Stamp
from bench.speed.systems.goalq_fleet import GoalqWithModel
from bench.speed.timing import time_graphs

THREADS = 25
CALLS_A_THREAD = 10
# The calls' worth of time at each end of a run in which threads may lack work: the length of a goal.
RAMP = 2


def scaling(workers: str, options: Options) -> Row:
    latency, threads = options.size(1, 0.2), options.size(THREADS, 2)
    slots = threads * int(workers)
    with GoalqWithModel(threads, 100, lambda: time.sleep(latency), int(workers)) as system:
        time_graphs(system, [chains(1)] * slots)
        t = time_graphs(system, [chains(RAMP)] * (slots * CALLS_A_THREAD // RAMP))
    steady = steady_rate(t.stamps, RAMP * latency)
    return medians([{"per_second": steady, "overall": t.steps / t.seconds, **t.costs()}])


def steady_rate(stamps: Sequence[Stamp], ramp: float) -> float:
    """Steps a second between the ramps. A step that straddles an edge counts for its part inside."""
    starts = [stamp.start for stamp in stamps]
    first, last = min(starts) + ramp, max(starts) - ramp
    inside = (max(0, min(end, last) - max(start, first)) / (end - start) for _, start, end in stamps)
    return sum(inside) / (last - first)


def memory(_: str, options: Options) -> Row:
    return medians([_memory(options.size(500, 20)) for _ in range(options.runs(3))])


def _memory(steps: int) -> Row:
    held: list[float] = []
    with GoalqWithModel(steps, 120, lambda: None) as system:
        worker = psutil.Process(system.processes[0].pid)
        time_graphs(system, [chains(1)])
        idle = worker.memory_info().rss / 1e6
        # No call is answered until all have arrived, and the last to arrive takes the reading.
        everyone = threading.Barrier(steps, lambda: held.append(worker.memory_info().rss / 1e6))
        system.hold = lambda: everyone.wait(system.left())
        time_graphs(system, [chains(1)] * steps)
    return {"mb": held[0], "idle_mb": idle}


SCALING = Measure(
    f"Workers of {THREADS} threads, on a scripted model that takes 1 s",
    scaling,
    {"1": "1 worker", "2": "2 workers", "4": "4 workers"},
    {"per_second": ("steps a second", ".1f"), "overall": ("with the ramps", ".1f"), **CPU_COLUMNS},
    turns=3,
)
MEMORY = Measure(
    "500 steps waiting on a scripted model in one worker",
    memory,
    {"waiting": "the worker"},
    {"mb": ("resident MB", ".0f"), "idle_mb": ("before them", ".0f")},
)
