"""How long after a step's end the last of its 100 dependants starts. The systems take turns."""

import argparse
from statistics import median

from bench.speed.graphs import Graph
from bench.speed.systems import SYSTEMS
from bench.speed.timing import time_graphs

BRANCHES = [f"branch{n}" for n in range(100)]
# The branches last long enough that none ends while the others start.
GRAPH = Graph(
    "fan-out",
    {"root": [], **{branch: ["root"] for branch in BRANCHES}},
    {"root": 0.05, **dict.fromkeys(BRANCHES, 0.6)},
)
ROUNDS, RUNS = 3, 7
CAP_SECONDS = 120


def last_starts(name: str) -> list[float]:
    delays = []
    with SYSTEMS[name].make(2 * len(BRANCHES), CAP_SECONDS) as system:
        time_graphs(system, [GRAPH])
        for _ in range(RUNS):
            stamps = time_graphs(system, [GRAPH]).stamps
            delays.append(max(stamp.start for stamp in stamps) - min(stamp.end for stamp in stamps))
    return delays


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fan_out", description=__doc__)
    parser.add_argument("systems", nargs="+", choices=SYSTEMS)
    delays: dict[str, list[float]] = {name: [] for name in parser.parse_args().systems}
    for _ in range(ROUNDS):
        for name, found in delays.items():
            found += last_starts(name)
    for name, found in delays.items():
        print(f"{SYSTEMS[name].label}: {1000 * median(found):.0f} ms, the median of {len(found)} runs")


if __name__ == "__main__":
    main()
