"""Reads a CSV, TSV or xlsx file as named columns and rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Any

from goalq.errors import InvalidInput, LimitExceeded
from goalq.files.kinds import by_content
from goalq.files.options import ReadOptions
from goalq.files.tables import delimited, layout, workbook
from goalq.files.tables.cells import Line, cell_text, column_key
from goalq.files.tables.columns import Column
from goalq.files.tables.serial_dates import restore_dates
from goalq.serialization.decoding import decode

MAX_ROWS = 1_000_000
MAX_CELLS = 20_000_000

_MARKUP = re.compile(r"\s*<(!doctype|\?xml|html|head|meta|style|table)\b", re.IGNORECASE)


@dataclass
class Table:
    """The rows of a file, or of one sheet, under the names of their columns."""

    name: str
    options: ReadOptions
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    """The rows, each with a cell for every column."""
    not_rows: dict[int, str] = field(default_factory=dict)
    """What each line below the header is that is not a row, by its number."""
    marks: dict[int, str] = field(default_factory=dict)
    """Why a sheet's row may not be meant as it is read, such as "hidden", by its number."""
    left_out: list[str] = field(default_factory=list)
    """Sentences on all that the file holds besides its header and rows."""

    @cached_property
    def rows(self) -> list[list[str]]:
        """The cells as they are written."""
        return [[*map(cell_text, line.cells)] for line in self.lines]

    def records(self) -> list[dict[str, Any]]:
        """Return the rows with one reading for each column. Raises InvalidInput if a column has two."""
        cells = list(zip(*(line.cells for line in self.lines), strict=True))

        def place(index: int) -> str:
            return self.place(self.lines[index].number)

        columns = [
            Column(name, column, place, self.options, lambda: chain(*cells)).read()
            for name, column in zip(self.columns, cells, strict=False)
        ]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def place(self, number: int) -> str:
        """Say where a line is, for a message."""
        return f"{self.name}, {f'sheet {self.sheet!r}, row' if self.sheet else 'line'} {number}"


def is_table(name: str) -> bool:
    """Whether a file's name says that it is a table."""
    return name.lower().endswith((".csv", ".tsv", ".xlsx", ".xlsm"))


def read_table(
    name: str,
    data: bytes | str,
    options: ReadOptions | None = None,
    *,
    wanted: Collection[str] = (),
    max_rows: int = MAX_ROWS,
) -> Table:
    """Read a table. The `wanted` columns help to find its sheet, separator and header.

    Raises InvalidInput, which names the line, the cause and any option that cures it.
    """
    table, keys = Table(name, options or ReadOptions()), set(map(column_key, wanted))
    lines: Iterable[Line]
    if isinstance(data, bytes) and workbook.is_workbook(name, data):
        sheets, table.left_out = workbook.read_sheets(name, data)
        sheet = workbook.choose_sheet(name, sheets, table.options.sheet, keys)
        table.sheet, _, lines, table.marks = sheet
        table.sheets = [each.name for each in sheets]
        table.left_out += sheet.on_marks()
        if table.options.sheet is None:
            table.left_out += workbook.other_sheets(sheets, [table.sheet])
    elif isinstance(data, bytes) and (kind := by_content(data)):
        raise InvalidInput(f"{name} is of the type {kind}. Save it as CSV or xlsx.")
    else:
        text = decode(data, name, encoding=table.options.encoding) if isinstance(data, bytes) else data
        if _MARKUP.match(text):
            raise InvalidInput(f"{name} holds HTML or XML. Open it, and save it as CSV or xlsx.")
        lines = delimited.read_lines(name, text, table.options.separator, keys)
    read = list(islice(lines, max_rows + layout.HEAD + 1))
    if table.sheet is None:
        table.left_out += restore_dates(read)
    if read:
        _fill(table, read, keys)
    if len(table.lines) > max_rows or len(read) > max_rows + layout.HEAD:
        raise LimitExceeded(f"{name} has too many rows; the limit is {max_rows:,} rows.")
    return table


def _fill(table: Table, lines: list[Line], wanted: set[str]) -> None:
    header = _header(table, lines, wanted)
    names = [*map(cell_text, header.cells)]
    if repeated := [column for column, count in Counter(names).items() if column and count > 1]:
        raise InvalidInput(f"{table.place(header.number)}: two columns are named {repeated[0][:80]!r}.")
    # Files that were joined repeat their header.
    below = [line for line in lines if line.number > header.number and line.cells != header.cells]
    if len(names) * len(below) > MAX_CELLS:
        raise LimitExceeded(f"{table.name} has too many cells; the limit is {MAX_CELLS:,}.")
    for line in below:
        if len(line.cells) > len(names) and any(line.cells[len(names) :]):
            raise InvalidInput(
                f"{table.place(line.number)}: it has {len(line.cells)} cells, but the header has "
                f"{len(names)}. Put quotes round a value that holds the separator."
            )
        line.cells.extend([""] * (len(names) - len(line.cells)))
    used = [n for n, name in enumerate(names) if name or any(line.cells[n] != "" for line in below)]
    table.columns = [names[n] or _unnamed(n, names) for n in used]
    below = [Line(line.number, [line.cells[n] for n in used]) for line in below]
    table.not_rows = dict(layout.not_rows(below, len(used), table.place))
    table.lines = [line for line in below if line.number not in table.not_rows]
    above = {line.number: "above the header" for line in lines if line.number < header.number}
    for what in dict.fromkeys(chain(above.values(), table.not_rows.values())):
        listed = layout.listed([number for number, each in (above | table.not_rows).items() if each == what])
        table.left_out.append(f"Not read as rows: {'row' if table.sheet else 'line'} {listed} ({what}).")


def _header(table: Table, lines: list[Line], wanted: set[str]) -> Line:
    stated = table.options.header_row
    if stated is None:
        return layout.find_header(lines[: layout.HEAD], wanted, table.place)
    if stated == 0:
        return Line(0, [""] * max(len(line.cells) for line in lines[: layout.HEAD]))
    for line in lines:
        if line.number == stated:
            return line
    raise InvalidInput(f"{table.place(stated)} is empty, so it cannot be the header_row.")


def _unnamed(index: int, names: Sequence[str]) -> str:
    name = f"column {index + 1}"
    while name in names:
        name += "_"
    return name
