"""What a measure is: a table, with a function that fills in one row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from bench.speed.options import Options

Row = dict[str, Any]

CPU_COLUMNS = {
    "worker_cpu_ms": ("worker CPU, ms a step", ".2f"),
    "server_cpu_ms": ("server CPU, ms a step", ".3f"),
}


@dataclass(frozen=True)
class Measure:
    title: str
    take: Callable[[str, Options], Row]
    """Given a row's name."""
    rows: Mapping[str, str]
    """Each row's label, by its name: a system's, or that of a case that goalq alone runs."""
    columns: Mapping[str, tuple[str, str]]
    """The heading and the format of each figure."""
    data_file: str | None = None
    ranked_by: str | None = None
    """Where systems are compared, the figure of which less is better."""
    turns: int = 0
    """If set, the rows take this many turns of one run each, so that a machine's slow spell falls on all."""


def medians(runs: Sequence[Mapping[str, float]]) -> Row:
    """Each figure's median, with the runs themselves kept beside them."""
    middle = {figure: median(run[figure] for run in runs) for figure in runs[0]}
    return middle | {"runs": len(runs), "each": list(runs)}
