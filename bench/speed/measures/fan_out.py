"""How long after a step's end the last of its 100 dependants starts."""

from bench.speed.graphs import Graph
from bench.speed.measures.measure import Measure, Row, medians
from bench.speed.options import Options
from bench.speed.systems import SYSTEMS
from bench.speed.systems.system import System
from bench.speed.timing import time_graphs

BRANCHES = [f"branch{n}" for n in range(100)]
# The branches last long enough that none ends while the others start.
GRAPH = Graph(
    "fan-out",
    {"root": [], **{branch: ["root"] for branch in BRANCHES}},
    {"root": 0.05, **dict.fromkeys(BRANCHES, 0.6)},
)


def fan_out(name: str, options: Options) -> Row:
    with SYSTEMS[name].make(2 * len(BRANCHES), 120) as system:
        time_graphs(system, [GRAPH])
        return medians([{"ms": 1000 * _last_start(system)} for _ in range(options.size(3, 1))])


def _last_start(system: System) -> float:
    stamps = time_graphs(system, [GRAPH]).stamps
    return max(stamp.start for stamp in stamps) - min(stamp.end for stamp in stamps)


FAN_OUT = Measure(
    "From a step's end until the last of its 100 dependants starts",
    fan_out,
    {name: SYSTEMS[name].label for name in ("goalq", "celery-relay", "temporal")},
    {"ms": ("ms", ".0f")},
    ranked_by="ms",
    turns=3,
)
