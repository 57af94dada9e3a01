"""What a step costs when it does nothing: one after another, and over many goals at once."""

from bench.speed.graphs import chains
from bench.speed.measures.measure import CPU_COLUMNS, Measure, Row, medians
from bench.speed.options import Options
from bench.speed.systems import SYSTEMS
from bench.speed.systems.goalq_fleet import Goalq
from bench.speed.systems.system import System
from bench.speed.timing import time_graphs

THREADS = 16
EVERY_SYSTEM = {name: entrant.label for name, entrant in SYSTEMS.items()}


def chain(name: str, options: Options) -> Row:
    with SYSTEMS[name].make(THREADS, 80) as system:
        time_graphs(system, [chains(10)])
        timing = time_graphs(system, [chains(options.size(200, 20))])
    # The time from the first step to the last holds one hand-over fewer than there are steps.
    return medians([{"ms": 1000 * timing.seconds / (timing.steps - 1), **timing.costs()}])


def throughput(name: str, options: Options) -> Row:
    with SYSTEMS[name].make(THREADS, 100) as system:
        return _throughput(system, options)


def pinned(cores: str, options: Options) -> Row:
    with Goalq(THREADS, 100, env={"GOALQ_PIN_CORE": str(cores == "one")}) as system:
        return _throughput(system, options)


def _throughput(system: System, options: Options) -> Row:
    time_graphs(system, [chains(2)] * THREADS)
    t = time_graphs(system, [chains(10)] * options.size(100, 10))
    return medians([{"per_second": t.steps / t.seconds, "seconds": t.seconds, **t.costs()}])


CHAIN = Measure(
    "A chain of 200 empty steps",
    chain,
    EVERY_SYSTEM,
    {"ms": ("ms a step", ".2f"), **CPU_COLUMNS},
    ranked_by="ms",
    turns=5,
)
THROUGHPUT = Measure(
    "100 goals, each a chain of 10 empty steps, submitted at once",
    throughput,
    EVERY_SYSTEM,
    {"per_second": ("steps a second", ",.0f"), **CPU_COLUMNS},
    ranked_by="seconds",
    turns=5,
)
PINNED = Measure(
    "The same, with and without `GOALQ_PIN_CORE`",
    pinned,
    {"any": "on any core", "one": "on one core (the default)"},
    THROUGHPUT.columns,
    turns=5,
)
