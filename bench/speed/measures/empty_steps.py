"""What a step costs when it does nothing: one after another, and over many goals at once."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from bench.speed.graphs import chains
from bench.speed.measures.measure import CPU_COLUMNS, Measure, Row, medians
from bench.speed.options import Options
from bench.speed.systems import SYSTEMS
from bench.speed.systems.goalq_fleet import Goalq
from bench.speed.systems.system import System
from bench.speed.timing import span, time_graphs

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


def settings(name: str, options: Options) -> Row:
    with Goalq(THREADS, 100, env={} if name == "default" else {name: "false"}) as system:
        return _throughput(system, options)


def servers(count: str, options: Options) -> Row:
    """Each Redis has one worker, and an equal share of the goals."""
    goals = [chains(10)] * (options.size(200, 10) // int(count))
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        systems = [stack.enter_context(Goalq(THREADS, 100)) for _ in range(int(count))]
        for system in systems:
            time_graphs(system, [chains(2)] * THREADS)
        timings = list(pool.map(lambda system: time_graphs(system, goals), systems))
    stamps = [stamp for timing in timings for stamp in timing.stamps]
    busiest = max(timing.cpu["server"] for timing in timings)
    return medians(
        [{"per_second": len(stamps) / span(stamps), "server_cpu_ms": 1000 * busiest / len(stamps)}]
    )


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
    turns=3,
)
THROUGHPUT = Measure(
    "100 goals, each a chain of 10 empty steps, submitted at once",
    throughput,
    EVERY_SYSTEM,
    {"per_second": ("steps a second", ",.0f"), **CPU_COLUMNS},
    ranked_by="seconds",
    turns=3,
)
SETTINGS = Measure(
    "The same on goalq, with a default turned off",
    settings,
    {"default": "none", "GOALQ_PIN_CORE": "`GOALQ_PIN_CORE`"},
    THROUGHPUT.columns,
    turns=3,
)
SERVERS = Measure(
    "200 such goals, divided among Redis servers that have one worker each",
    servers,
    {"1": "1 server", "2": "2 servers"},
    {"per_second": ("steps a second", ",.0f"), "server_cpu_ms": ("busiest server's CPU, ms a step", ".3f")},
    turns=3,
)
