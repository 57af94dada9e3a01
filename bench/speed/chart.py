"""The comparisons with peers, as one picture."""

from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.speed.results import Results
from bench.speed.systems import SYSTEMS
from bench.speed.tables import BUSY_PERCENT

OURS, FLOOR, DISTRIBUTED, IN_PROCESS = "#0b62c4", "#9cc3ee", "#555b63", "#c3c7cc"


class Panel(NamedTuple):
    measure: str
    figure: str
    title: str
    unit: str
    format: str
    origin: float = 0


_OVER = "time over the critical path, mean (less is better)"
PANELS = (
    Panel("chain", "ms", "A chain of empty steps", "ms a step (less is better)", ".1f"),
    Panel(
        "throughput", "per_second", "Empty steps over many goals", "steps a second (more is better)", ",.0f"
    ),
    Panel("wfinstances", "mean", "WfInstances graphs, several at a time", _OVER, ".3f", 1),
    Panel("fan-out", "ms", "Until the last of 100 branches starts", "ms (less is better)", ".0f"),
)


def draw(results: Results, file: Path) -> None:
    picture = Figure(figsize=(11, 6.4), layout="constrained")
    for axes, panel in zip(picture.subplots(2, 2).flat, PANELS, strict=True):
        _bars(axes, panel, results)
    rows = [row for panel in PANELS for row in results.get(panel.measure, {}).values()]
    caption = "Dark grey: peers that spread steps over machines. Light grey: peers in one process."
    if any(row["quick"] or row["busy_percent"] > BUSY_PERCENT for row in rows):
        caption += " Some figures are from a quick run or a busy machine."
    picture.supxlabel(caption, fontsize=9)
    file.parent.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.hashsalt": "goalq"}):
        picture.savefig(file, metadata={"Date": None})


def _bars(axes: Any, panel: Panel, results: Results) -> None:
    rows = results.get(panel.measure, {})
    values = {name: rows[name][panel.figure] for name in SYSTEMS if panel.figure in rows.get(name, {})}
    axes.set_title(panel.title, loc="left", fontweight="bold", fontsize=11)
    if not values:
        axes.text(0.5, 0.5, "not measured", ha="center")
        axes.set_axis_off()
        return
    labels = [SYSTEMS[name].label for name in values]
    lengths = [value - panel.origin for value in values.values()]
    bars = axes.barh(labels, lengths, left=panel.origin, color=[_colour(name) for name in values])
    axes.bar_label(bars, [format(value, panel.format) for value in values.values()], padding=3)
    axes.set_xlim(panel.origin, panel.origin + 1.15 * max(lengths))
    axes.set_xlabel(panel.unit)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)


def _colour(name: str) -> str:
    if name == "goalq":
        return OURS
    if name.startswith("celery"):
        return FLOOR
    return DISTRIBUTED if SYSTEMS[name].distributed else IN_PROCESS
