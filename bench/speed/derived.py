"""Tables that are worked out from the measured figures."""

from typing import NamedTuple

from bench.speed.measures import MEASURES
from bench.speed.measures.lookups import LATENCIES
from bench.speed.results import Results

# The share of its core that a server is sized for.
REDIS_LOAD = 0.5


class Table(NamedTuple):
    title: str
    headings: list[str]
    lines: list[list[str]]


def tables(results: Results) -> list[Table]:
    good = {
        measure: {name: row for name, row in rows.items() if "error" not in row}
        for measure, rows in results.items()
    }
    return [_gains(good), _capacity(good)]


def _gains(results: Results) -> Table:
    rows, figures = results.get("lookups", {}), [*LATENCIES, "tokens"]
    lines = [
        [label, *(f"{rows[name][figure] / rows['plan'][figure]:.2f}" for figure in figures)]
        for name, label in MEASURES["lookups"].rows.items()
        if name != "plan" and {name, "plan"} <= rows.keys()
    ]
    times = [f"time, look-ups of {seconds:g} s" for seconds in LATENCIES.values()]
    return Table("The same, as multiples of a streamed plan's figures", ["", *times, "tokens"], lines)


def _capacity(results: Results) -> Table:
    kinds = {
        "a tool step, in goals of 10": results.get("throughput", {}).get("goalq"),
        "a task step of one model call, in goals of 2": results.get("scaling", {}).get("4"),
    }
    lines = [
        [kind, f"{1000 / row['server_cpu_ms']:,.0f}", f"{REDIS_LOAD * 1000 / row['server_cpu_ms']:,.0f}"]
        for kind, row in kinds.items()
        if row
    ]
    headings = ["", "steps a second at a full core", f"at {REDIS_LOAD:.0%} of a core"]
    return Table("What one Redis carries, from its CPU time a step", headings, lines)
