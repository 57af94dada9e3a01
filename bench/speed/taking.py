"""Filling in a measure's rows: one after another, or in turns."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.speed import results
from bench.speed.measures.measure import Measure, Row, medians
from bench.speed.options import Options


def take_rows(measure: Measure, names: Sequence[str], options: Options) -> Iterator[tuple[str, Row]]:
    if not measure.turns:
        yield from ((name, _take(measure, name, options)) for name in names)
        return
    taken: dict[str, list[Row]] = {name: [] for name in names}
    for _ in range(options.runs(measure.turns)):
        for name, rows in taken.items():
            if not (rows and "error" in rows[-1]):
                rows.append(_take(measure, name, replace(options, repeats=1)))
    yield from ((name, _joined(rows)) for name, rows in taken.items())


def _take(measure: Measure, name: str, options: Options) -> Row:
    """Whatever goes wrong with a row is its result, and the others still run."""
    circumstances, start = results.circumstances(), time.monotonic()
    try:
        row = measure.take(name, options)
    except Exception as error:
        row = {"error": " ".join(f"{type(error).__name__}: {error}".split())}
    return row | circumstances | {"quick": options.quick, "took_seconds": round(time.monotonic() - start, 1)}


def _joined(rows: list[Row]) -> Row:
    joined = rows[-1] | {
        "busy_percent": max(row["busy_percent"] for row in rows),
        "took_seconds": round(sum(row["took_seconds"] for row in rows), 1),
    }
    return joined if "error" in joined else joined | medians([run for row in rows for run in row["each"]])
