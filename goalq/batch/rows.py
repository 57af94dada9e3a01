"""Reading a batch's rows from CSV, JSON Lines or Python values."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from goalq import limits
from goalq.errors import InvalidInput, LimitExceeded, NoJsonForm
from goalq.serialization.decoding import decode
from goalq.serialization.json_lines import read_objects
from goalq.serialization.jsonable import to_json

MAX_ROWS = 100_000
MAX_FILE_BYTES = 50_000_000

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'\A"?sep=."?(?=\n)')
_TITLE_ROWS = 20
_TOTALS = {"total", "totals", "subtotal", "grandtotal", "合计", "总计", "小计"}


@dataclass(frozen=True)
class RowFile:
    """The content of a CSV or JSON Lines file, and the name by which errors call it."""

    name: str
    content: bytes | str


Rows = str | os.PathLike[str] | RowFile | Iterable[Mapping[str, Any]]
"""A file, or one mapping for each row."""


@dataclass(frozen=True)
class Row:
    """A row's values by column, and where an error should say that it is."""

    place: str
    columns: dict[str, Any]


def column_key(name: str) -> str:
    """A column's name without case, spacing and punctuation, so that "Order ID" matches `order_id`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def read_rows(source: Rows, wanted: Collection[str]) -> list[Row]:
    """Read every row. A CSV file's header is the line that has the `wanted` columns. Raises InvalidInput."""
    if isinstance(source, str | os.PathLike):
        source = _read_file(Path(source))
    found = _parse(source, wanted) if isinstance(source, RowFile) else _from_values(source)
    rows, name = (
        list(islice(found, MAX_ROWS + 1)),
        source.name if isinstance(source, RowFile) else "The batch",
    )
    if len(rows) > MAX_ROWS:
        raise LimitExceeded(f"{name} has too many rows; the limit on a batch is {MAX_ROWS:,} rows.")
    if not rows:
        raise InvalidInput(f"{name} has no rows.")
    return rows


def _read_file(path: Path) -> RowFile:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InvalidInput(f"{path} is a workbook. Save its sheet as CSV.")
    try:
        with path.open("rb") as file:
            return RowFile(str(path), file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise InvalidInput(f"Cannot read {str(path)[:200]}: {error.strerror}.") from None


def _parse(file: RowFile, wanted: Collection[str]) -> Iterator[Row]:
    if len(file.content) > MAX_FILE_BYTES:
        raise LimitExceeded(f"{file.name} is too large; the limit is {MAX_FILE_BYTES // 10**6} MB.")
    text = decode(file.content, file.name) if isinstance(file.content, bytes) else file.content
    text = text.lstrip("\ufeff")
    if file.name.lower().endswith((".jsonl", ".ndjson", ".json")) or re.match(r'\s*\{\s*"', text):
        return (_checked(f"{file.name}, line {line}", row) for line, row in read_objects(text, file.name))
    return _csv_rows(_EXCEL_HINT.sub("", text), file.name, wanted)


def _from_values(values: Any) -> Iterator[Row]:
    if isinstance(values, Mapping | bytes) or not isinstance(values, Iterable):
        raise InvalidInput("The rows must be a file's path, or a list with a mapping for each row.")
    return (_checked(f"Row {number}", row) for number, row in enumerate(values, 1))


def _checked(place: str, row: Any) -> Row:
    if not isinstance(row, Mapping):
        raise InvalidInput(f"{place} is not a mapping of columns to values.")
    limits.check_value(dict(row), place)
    try:
        return Row(place, to_json(dict(row)))
    except NoJsonForm as error:
        raise InvalidInput(f"{place}: {error}") from None


def _csv_rows(text: str, name: str, wanted: Collection[str]) -> Iterator[Row]:
    delimiter, header_line, header = _find_header(text, name, {column_key(column) for column in wanted})
    if repeated := [column for column, count in Counter(header).items() if column and count > 1]:
        raise InvalidInput(f"{name}, line {header_line}: two columns are named {repeated[0]!r}.")
    for line, cells in _records(text, name, delimiter):
        # Files that were joined repeat their header.
        if line <= header_line or cells == header:
            continue
        if any(cells[len(header) :]):
            raise InvalidInput(
                f"{name}, line {line}: it has {len(cells)} cells, but the header has {len(header)}. "
                f"Put quotes round a value that holds {delimiter!r}."
            )
        if len(header) > 1 and column_key(cells[0]) in _TOTALS and sum(map(bool, cells)) < len(header):
            raise InvalidInput(f"{name}, line {line}: {cells[0]!r} starts a row of totals. Remove it.")
        pairs = enumerate(zip(header, cells + [""] * len(header), strict=False), 1)
        columns = {column or f"column {n}": cell for n, (column, cell) in pairs if column or cell}
        yield Row(f"{name}, line {line}", columns)


def _find_header(text: str, name: str, wanted: set[str]) -> tuple[str, int, list[str]]:
    """Choose the delimiter and the line that give the most wanted columns, then the most columns."""
    candidates = []
    for delimiter in _DELIMITERS:
        # Quoted cells are not valid under another delimiter. A real fault is met again among the rows.
        with suppress(InvalidInput):
            for line, cells in islice(_records(text, name, delimiter), _TITLE_ROWS):
                candidates.append((delimiter, line, cells))
    return max(
        candidates,
        key=lambda found: (len(wanted & set(map(column_key, found[2]))), sum(map(bool, found[2])), -found[1]),
        default=(_DELIMITERS[0], 0, []),
    )


def _records(text: str, name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record that is not empty, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"{name}, line {line}: not valid CSV ({error}). Check its quotes.") from None
