"""Writing a batch's results as CSV, xlsx or JSON Lines: each row's own columns, then its outcome."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from goalq.batch.models import RowResult
from goalq.serialization.json_codec import as_text, dumps

# A spreadsheet runs a cell that starts with one of these, in their full-width forms too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d[\d.,]*([eE][+-]?\d+)?", re.ASCII)
_LONGEST_CELL = 32_767
_CUT = " [Cut to fit a cell. Results in CSV or JSON Lines have it whole.]"


def as_csv(results: Iterable[RowResult]) -> str:
    """Format results for a spreadsheet. Text that it would take for a formula gets a `'` in front."""
    text = io.StringIO()
    # All quoted, since a spreadsheet that expects semicolons would split a bare cell at one.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for number, record in enumerate(_records(results)):
        if number == 0:
            writer.writerow(map(_cell, record))
        writer.writerow(map(_cell, record.values()))
    return text.getvalue()


def as_xlsx(results: Iterable[RowResult]) -> bytes:
    """Format results as a workbook, in which text is stored as text and so is never a formula."""
    import xlsxwriter

    records = list(_records(results))
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet, as_typed = book.add_worksheet("Results"), book.add_format({"num_format": "@"})
        for row, cells in enumerate([*records[:1], *(record.values() for record in records)]):
            for column, value in enumerate(cells):
                if isinstance(value, bool) or (isinstance(value, int | float) and abs(value) < 10**15):
                    sheet.write(row, column, value)
                elif value not in (None, ""):
                    sheet.write_string(row, column, _fitted(as_text(value)), as_typed)
    return file.getvalue()


def as_json_lines(results: Iterable[RowResult]) -> str:
    """Format results with the same columns as `as_csv`, and every value unchanged."""
    return "".join(dumps(record) + "\n" for record in _records(results))


def _records(results: Iterable[RowResult]) -> Iterator[dict[str, Any]]:
    rows = list(results)
    blank = dict.fromkeys(column for row in rows for column in row.columns)
    for row in rows:
        record = blank | row.columns
        for name, value in _outcome(row).items():
            while name in blank:
                name = f"goalq_{name}"
            record[name] = value
        yield record


def _outcome(row: RowResult) -> dict[str, Any]:
    return {
        "status": row.status,
        "answer": row.answer,
        "partial": row.partial,
        "error": row.error,
        "tokens": row.usage.prompt_tokens + row.usage.completion_tokens,
        "cost": row.usage.cost,
        "goal_id": row.goal_id,
        "missing": "\n".join(row.missing) or None,
    }


def _fitted(text: str) -> str:
    """Return the text as a workbook's cell can hold it."""
    # XlsxWriter would copy such a text into the file as XML.
    text = f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
    wide = text.encode("utf-16-le", "replace")
    if len(wide) > 2 * _LONGEST_CELL:
        wide = wide[: 2 * (_LONGEST_CELL - len(_CUT))] + _CUT.encode("utf-16-le")
    return wide.decode("utf-16-le", "replace")


def _cell(value: Any) -> str:
    text = "" if value is None else as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
