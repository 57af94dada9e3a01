"""What a step costs when it does nothing: one after another, and over many goals at once."""

from bench.speed.graphs import chains
from bench.speed.measures.measure import CPU_COLUMNS, Measure, Row, medians
from bench.speed.options import Options
from bench.speed.systems import SYSTEMS
from bench.speed.timing import time_graphs

THREADS = 16
EVERY_SYSTEM = {name: entrant.label for name, entrant in SYSTEMS.items()}


def chain(name: str, options: Options) -> Row:
    graph, runs = chains(options.size(200, 20)), options.runs(5)
    with SYSTEMS[name].make(THREADS, 60 + 20 * runs) as system:
        time_graphs(system, [chains(10)])
        timings = [time_graphs(system, [graph]) for _ in range(runs)]
    # The time from the first step to the last holds one hand-over fewer than there are steps.
    return medians([{"ms": 1000 * t.seconds / (t.steps - 1), **t.costs()} for t in timings])


def throughput(name: str, options: Options) -> Row:
    graphs, runs = [chains(10)] * options.size(100, 10), options.runs(3)
    with SYSTEMS[name].make(THREADS, 60 + 40 * runs) as system:
        time_graphs(system, [chains(2)] * THREADS)
        timings = [time_graphs(system, graphs) for _ in range(runs)]
    return medians([{"per_second": t.steps / t.seconds, "seconds": t.seconds, **t.costs()} for t in timings])


CHAIN = Measure(
    "A chain of 200 empty steps",
    chain,
    EVERY_SYSTEM,
    {"ms": ("ms a step", ".2f"), **CPU_COLUMNS},
    ranked_by="ms",
)
THROUGHPUT = Measure(
    "100 goals, each a chain of 10 empty steps, submitted at once",
    throughput,
    EVERY_SYSTEM,
    {"per_second": ("steps a second", ",.0f"), **CPU_COLUMNS},
    ranked_by="seconds",
)
