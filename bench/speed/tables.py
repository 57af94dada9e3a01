"""The results as Markdown."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.speed import derived
from bench.speed.measures import MEASURES
from bench.speed.measures.measure import Measure, Row
from bench.speed.results import Results
from bench.speed.targets import TARGETS

BUSY_PERCENT = 25
OLDER = "The tables below are older. "
OPENING, CLOSING = "<!-- figures -->", "<!-- end of figures -->"


def report(results: Results) -> str:
    tables = [_figures(measure, results[name]) for name, measure in MEASURES.items() if name in results]
    tables += [
        f"### {title}\n\n{_table(headings, lines)}"
        for title, headings, lines in derived.tables(results)
        if lines
    ]
    return "\n\n".join([_machine(results), *tables])


def around_markers(page: Path) -> tuple[str, str]:
    """The page's text up to the figures, and after them. Raises ValueError if it has no place for them."""
    head, opening, rest = page.read_text(encoding="utf-8").partition(OPENING)
    _, closing, tail = rest.partition(CLOSING)
    if not closing:
        raise ValueError(f"{page} has no lines {OPENING} and {CLOSING} to write between")
    return head + opening, closing + tail


def rewrite(page: Path, text: str) -> None:
    """Replace the tables that `text` has. The others stay, under the line that says when they were taken."""
    head, tail = around_markers(page)
    old, parts = page.read_text(encoding="utf-8").removeprefix(head).removesuffix(tail), [text]
    for run in re.split(r"^Measured on ", old.replace(OLDER, ""), flags=re.MULTILINE)[1:]:
        machine, *sections = re.split(r"\n\n(?=### )", run.strip())
        if kept := [section for section in sections if section.partition("\n")[0] not in text.splitlines()]:
            parts += [f"{OLDER}Measured on {machine}", *kept]
    page.write_text("\n\n".join([head, *parts, tail]), encoding="utf-8")


def _machine(results: Results) -> str:
    rows = [row for measure in results.values() for row in measure.values()]
    software = _distinct(item for row in rows for item in row["software"])
    hardware, date, commit = (_distinct(row[key] for row in rows) for key in ("hardware", "date", "commit"))
    return f"Measured on {hardware}; {date}; commit {commit or 'unknown'}.\nSoftware: {software}."


def _distinct(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values))


def targets(results: Results) -> str:
    """The targets that the results bear on. They are for whoever runs the benchmark, not for the manual."""
    lines = []
    for target in TARGETS:
        if target.figure.split()[0] in results:
            value, verdict = target.judge(results)
            shown = "" if value is None else f"{value:.4g}"
            lines.append([target.subject, f"{target.relation} {target.bound:g}", shown, verdict])
    return f"### Targets\n\n{_table(['measure', 'target', 'goalq', 'verdict'], lines)}" if lines else ""


def _figures(measure: Measure, rows: dict[str, Row]) -> str:
    labelled = [(label, rows[name]) for name, label in measure.rows.items() if name in rows]
    columns = {**measure.columns, "runs": ("runs", "d")}
    lines = [
        [label, *(format(row[key], spec) if key in row else "" for key, (_, spec) in columns.items())]
        for label, row in labelled
    ]
    table = _table(["", *(heading for heading, _ in columns.values())], lines)
    return "\n\n".join([f"### {measure.title}", table, *_ahead(measure, rows), *_cautions(labelled)])


def _ahead(measure: Measure, rows: dict[str, Row]) -> list[str]:
    scores = {name: row[measure.ranked_by] for name, row in rows.items() if measure.ranked_by in row}
    if "goalq" not in scores or len(scores) == 1:
        return []
    ahead = [
        label for name, label in measure.rows.items() if name in scores and scores[name] < scores["goalq"]
    ]
    return [f"Ahead of goalq: {'; '.join(ahead) or 'none'}."]


def _cautions(labelled: Sequence[tuple[str, Row]]) -> list[str]:
    notes = [f"{label} failed. {row['error']}" for label, row in labelled if "error" in row]
    if quick := [label for label, row in labelled if row["quick"]]:
        notes.append(f"A quick run, on less work than the title says: {'; '.join(quick)}.")
    if any(row.get("synced") for _, row in labelled):
        notes.append("Every commit was synced to disk.")
    if busy := [label for label, row in labelled if row["busy_percent"] > BUSY_PERCENT]:
        notes.append(f"The machine was busy with other work at the start of: {'; '.join(busy)}.")
    return notes


def _table(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, ["---"] * len(headings), *lines])
