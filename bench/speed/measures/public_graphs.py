"""Time over the critical path, on public graphs whose steps sleep for their scaled durations."""

import random
from collections.abc import Sequence
from statistics import mean, median

from bench.speed.graphs import Graph, chains, read_graphs
from bench.speed.measures.measure import CPU_COLUMNS, Measure, Row
from bench.speed.options import Options
from bench.speed.systems import SYSTEMS
from bench.speed.timing import span, time_graphs

ASYNCHOW_FILE = "asynchow_proscript.jsonl"
WFINSTANCES_FILE = "wfinstances.jsonl"
NAMED = ("mag", "taxprofiler")
SEED = 0


def asynchow(name: str, options: Options) -> Row:
    branching = [graph for graph in _read(options, ASYNCHOW_FILE) if not graph.is_chain()]
    sample = random.Random(SEED).sample(branching, min(len(branching), options.size(50, 5)))
    return _ratios(name, options, sample, options.size(5, 1), options.together or 10)


def wfinstances(name: str, options: Options) -> Row:
    graphs = _read(options, WFINSTANCES_FILE)
    # The file keeps like graphs side by side, and their bursts would come all in one stretch.
    random.Random(SEED).shuffle(graphs)
    return _ratios(
        name, options, options.size(graphs, graphs[:4]), options.size(10, 3), options.together or 4
    )


def named(name: str, options: Options) -> Row:
    graphs = [graph for graph in _read(options, WFINSTANCES_FILE) if graph.name.split("-")[0] in NAMED]
    row = _ratios(name, options, graphs, options.size(10, 3), together=1)
    return row | {graph.split("-")[0]: ratio for graph, ratio in row["each"].items()}


def _read(options: Options, file: str) -> list[Graph]:
    assert options.data
    return read_graphs(options.data / file)


def _ratios(name: str, options: Options, graphs: Sequence[Graph], seconds: float, together: int) -> Row:
    scaled, runs = [graph.scaled(seconds) for graph in graphs], options.runs(1)
    widest = max(len(graph.needs) for graph in graphs)
    cap = 60 + 2 * runs * seconds * (len(graphs) / together + 1)
    with SYSTEMS[name].make(widest * together, cap) as system:
        time_graphs(system, [_warm_up(widest)])
        timing = time_graphs(system, scaled * runs, together)
    spans = [span(stamps) for stamps in timing.runs.values()]
    each = {graph.name: median(spans[n :: len(graphs)]) / seconds for n, graph in enumerate(graphs)}
    ratios = each.values()
    summary = {"median": median(ratios), "mean": mean(ratios), "worst": max(ratios)}
    how = {"graphs": len(graphs), "together": together, "runs": runs, "each": each}
    return summary | {"worst_graph": max(each, key=each.__getitem__)} | timing.costs() | how


def _warm_up(width: int) -> Graph:
    """Has a system make the threads and connections that one long in service would have."""
    needs = chains(2, width).needs
    return Graph("warm-up", needs, dict.fromkeys(needs, 0.25))


_DISTRIBUTED = {name: e.label for name, e in SYSTEMS.items() if e.distributed and name != "celery"}
_COLUMNS = {
    "median": ("median", ".3f"),
    "mean": ("mean", ".3f"),
    "worst": ("worst", ".3f"),
    "worst_graph": ("worst graph", ""),
    **CPU_COLUMNS,
    "together": ("graphs at a time", "d"),
}
ASYNCHOW = Measure(
    "Time over the critical path: 50 AsyncHow graphs, scaled to 5 s",
    asynchow,
    _DISTRIBUTED,
    _COLUMNS,
    ASYNCHOW_FILE,
    ranked_by="mean",
)
WFINSTANCES = Measure(
    "Time over the critical path: 73 WfInstances graphs, scaled to 10 s",
    wfinstances,
    _DISTRIBUTED,
    _COLUMNS,
    WFINSTANCES_FILE,
    ranked_by="mean",
)
NAMED_GRAPHS = Measure(
    "Time over the critical path: two WfInstances graphs, each alone, scaled to 10 s",
    named,
    {name: entrant.label for name, entrant in SYSTEMS.items() if name != "celery"},
    {graph: (graph, ".3f") for graph in NAMED} | CPU_COLUMNS,
    WFINSTANCES_FILE,
    ranked_by="mean",
)
