"""Reading a batch's rows from a table, JSON Lines or Python values."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from goalq import limits
from goalq.errors import InvalidInput, LimitExceeded, NoJsonForm
from goalq.files.options import NO_OPTIONS, ReadOptions
from goalq.files.tables import read_table
from goalq.files.tables.cells import cell_text
from goalq.serialization.decoding import decode
from goalq.serialization.json_lines import read_objects
from goalq.serialization.jsonable import to_json

MAX_ROWS = 100_000
MAX_FILE_BYTES = 50_000_000

_JSON = re.compile(r'[\s\0\ufeff]*\{[\s\0]*"')


@dataclass(frozen=True)
class RowFile:
    """The content of a CSV, xlsx or JSON Lines file, and the name by which errors call it."""

    name: str
    content: bytes | str


Rows = str | os.PathLike[str] | RowFile | Iterable[Mapping[str, Any]]
"""A file, or one mapping for each row."""


@dataclass(frozen=True)
class Row:
    """A row's values by column, and where an error should say that it is."""

    place: str
    columns: dict[str, Any]
    stored: dict[str, Any] = field(default_factory=dict)
    """The cells that a workbook stores as numbers, dates or booleans. `columns` has them as text."""
    params: dict[str, Any] = field(default_factory=dict)
    """The value of each param that the row gives, once its whole column has been read."""


def read_rows(source: Rows, wanted: Collection[str], options: ReadOptions = NO_OPTIONS) -> list[Row]:
    """Read every row. A table's header is the line that has the `wanted` columns. Raises InvalidInput."""
    if isinstance(source, str | os.PathLike):
        source = _read_file(Path(source))
    found = _parse(source, wanted, options) if isinstance(source, RowFile) else _from_values(source)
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
    try:
        with path.open("rb") as file:
            return RowFile(str(path), file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise InvalidInput(f"Cannot read {str(path)[:200]}: {error.strerror}.") from None


def _parse(file: RowFile, wanted: Collection[str], options: ReadOptions) -> Iterator[Row]:
    if len(file.content) > MAX_FILE_BYTES:
        raise LimitExceeded(f"{file.name} is too large; the limit is {MAX_FILE_BYTES // 10**6} MB.")
    name, content = file.name, file.content
    start = content[:200] if isinstance(content, str) else content[:200].decode("ascii", "ignore")
    if not (name.lower().endswith((".jsonl", ".ndjson", ".json")) or _JSON.match(start)):
        return _table_rows(file, wanted, options)
    text = decode(content, name, encoding=options.encoding) if isinstance(content, bytes) else content
    return (_checked(f"{name}, line {line}", row) for line, row in read_objects(text.lstrip("\ufeff"), name))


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


def _table_rows(file: RowFile, wanted: Collection[str], options: ReadOptions) -> Iterator[Row]:
    table = read_table(file.name, file.content, options, wanted=wanted, max_rows=MAX_ROWS)
    # Each row may move money, so none is left out on a guess.
    for number, what in table.not_rows.items():
        raise InvalidInput(f"{table.place(number)}: this looks like {what}. Remove it.")
    for number, cells in table.lines:
        if mark := table.marks.get(number):
            raise InvalidInput(f"{table.place(number)}: this is {mark}. Remove it, or make it like the rest.")
        named = dict(zip(table.columns, cells, strict=True))
        stored = {column: cell for column, cell in named.items() if not isinstance(cell, str)}
        yield Row(table.place(number), named | {c: cell_text(cell) for c, cell in stored.items()}, stored)
