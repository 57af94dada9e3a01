"""The results as Markdown."""

from collections.abc import Iterable, Sequence

from bench.speed.measures import MEASURES
from bench.speed.measures.measure import Measure, Row
from bench.speed.results import Results
from bench.speed.targets import TARGETS

BUSY_PERCENT = 25


def report(results: Results) -> str:
    tables = [_figures(measure, results[name]) for name, measure in MEASURES.items() if name in results]
    return "\n\n".join([_machine(results), *_targets(results), *tables])


def _machine(results: Results) -> str:
    rows = [row for measure in results.values() for row in measure.values()]
    software = _distinct(item for row in rows for item in row["software"])
    hardware, date, commit = (_distinct(row[key] for row in rows) for key in ("hardware", "date", "commit"))
    return f"Measured on {hardware}; {date}; commit {commit or 'unknown'}.\nSoftware: {software}."


def _distinct(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values))


def _targets(results: Results) -> list[str]:
    lines = []
    for target in TARGETS:
        if target.figure.split()[0] in results:
            value, verdict = target.judge(results)
            shown = "" if value is None else f"{value:.4g}"
            lines.append([target.subject, f"{target.relation} {target.bound:g}", shown, verdict])
    return ["### Targets", _table(["measure", "target", "goalq", "verdict"], lines)] if lines else []


def _figures(measure: Measure, rows: dict[str, Row]) -> str:
    labelled = [(label, rows[name]) for name, label in measure.rows.items() if name in rows]
    columns = {**measure.columns, "runs": ("runs", "d")}
    lines = [
        [label, *(format(row[key], spec) if key in row else "" for key, (_, spec) in columns.items())]
        for label, row in labelled
    ]
    table = _table(["", *(heading for heading, _ in columns.values())], lines)
    return "\n\n".join([f"### {measure.title}", table, *_cautions(labelled)])


def _cautions(labelled: Sequence[tuple[str, Row]]) -> list[str]:
    notes = [f"{label} failed. {row['error']}" for label, row in labelled if "error" in row]
    if quick := [label for label, row in labelled if row["quick"]]:
        notes.append(f"A quick run, on less work than the title says: {'; '.join(quick)}.")
    if busy := [label for label, row in labelled if row["busy_percent"] > BUSY_PERCENT]:
        notes.append(f"The machine was busy with other work at the start of: {'; '.join(busy)}.")
    return notes


def _table(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, ["---"] * len(headings), *lines])
