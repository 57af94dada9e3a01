"""Tables that are worked out from the measured figures."""

from typing import NamedTuple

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
    return [_capacity(good)]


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
