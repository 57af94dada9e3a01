"""Reads the sheets of an xlsx workbook as lines of cells."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

from goalq.errors import InvalidInput, LimitExceeded, NeedsReadOption
from goalq.files import office
from goalq.files.tables import layout
from goalq.files.tables.cells import Cell, Line, tidy
from goalq.files.tables.marked_rows import marked_rows
from goalq.files.tables.serial_dates import DAY_ZERO, MAC_DAY_ZERO, restore_dates
from goalq.files.tables.styles import Styles

MAX_UNPACKED_BYTES = 100_000_000
MAX_CELLS = 5_000_000
"""From A1 to the last row and column in use, since all of that area is held in memory."""

_FILLED_CELL = re.compile(rb""" r=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>(\d+)')
_FORMULA = rb'<c (r="\w+")(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>%s</v>)?</c>'


class Sheet(NamedTuple):
    """A sheet's rows that are not empty."""

    name: str
    hidden: bool
    lines: list[Line]
    marks: dict[int, str]
    """Why a row may not be meant as it is read, such as "hidden", by its number."""

    def on_marks(self) -> list[str]:
        """Say which rows are marked."""
        rows: defaultdict[str, list[int]] = defaultdict(list)
        for line in self.lines:
            if line.number in self.marks:
                rows[self.marks[line.number]].append(line.number)
        return [
            f"Read like any other, though {mark}: sheet {self.name!r}, row {layout.listed(numbers)}."
            for mark, numbers in rows.items()
        ]


def is_workbook(name: str, data: bytes) -> bool:
    """Whether the content is an xlsx file, or the name says that it should be."""
    return office.holds(name, data, "xl/", (".xlsx", ".xlsm", ".xls"))


def read_sheets(name: str, data: bytes) -> tuple[list[Sheet], list[str]]:
    """Return the sheets, and sentences on what else the workbook holds. Raises InvalidInput."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    parts = office.unpack(name, data, MAX_UNPACKED_BYTES)
    with office.reading(name):
        styles = Styles(parts.get("xl/styles.xml"))
        marks = marked_rows(parts, styles)
        left_out = office.not_text(parts) + _prepare(name, parts, styles)
        from_mac = re.search(rb'date1904="(1|true)"', parts.get("xl/workbook.xml", b""))
        with CalamineWorkbook.from_filelike(office.pack(parts)) as book:
            parts.clear()
            sheets = [
                Sheet(
                    about.name,
                    about.visible != SheetVisibleEnum.Visible,
                    list(_lines(book, about.name)),
                    marks.get(about.name, {}),
                )
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet
            ]
    for sheet in sheets:
        left_out += restore_dates(sheet.lines, MAC_DAY_ZERO if from_mac else DAY_ZERO)
    return sheets, left_out


def choose_sheet(name: str, sheets: Sequence[Sheet], stated: str | None, wanted: set[str]) -> Sheet:
    """Return the stated sheet, or the only one that has any wanted column, or the only table."""
    if stated is not None:
        for sheet in sheets:
            if sheet.name.strip().casefold() == stated.strip().casefold():
                return sheet
        raise NeedsReadOption(f"{name} has no sheet {stated[:80]!r}. It has {_names(sheets)}.")

    def score(sheet: Sheet) -> tuple[int, ...]:
        head = sheet.lines[: layout.HEAD]
        found = any(layout.matches(line, wanted) for line in head)
        return bool(head), not sheet.hidden, found, sum(line.filled > 1 for line in head) > 1

    if not sheets:
        raise InvalidInput(f"{name} has no sheets of cells.")
    top = max(map(score, sheets))
    best = [sheet for sheet in sheets if score(sheet) == top]
    if len(best) > 1 and best[0].lines:
        raise InvalidInput(f"{name} has tables in the sheets {_names(best)}. Give the read option sheet.")
    return best[0]


def other_sheets(sheets: Sequence[Sheet], read: Collection[str]) -> list[str]:
    """Say which sheets hold something and were not read."""
    others = [sheet for sheet in sheets if sheet.lines and sheet.name not in read]
    return [f"These sheets were not read: {_names(others)}."] if others else []


def _names(sheets: Sequence[Sheet]) -> str:
    return ", ".join(f"{sheet.name!r}{' (hidden)' * sheet.hidden}" for sheet in sheets)


def _prepare(name: str, parts: dict[str, bytes], styles: Styles) -> list[str]:
    """Check the sheets' size, and write into them what calamine would drop without a word."""
    sheets = {path: xml for path, xml in parts.items() if re.search(rb"<(\w+:)?worksheet\b", xml[:2000])}
    _check_size(name, sheets, parts.get("xl/sharedStrings.xml", b""))
    signs, formulas = " ".join(sorted(set(styles.currencies.values()))), 0
    # A program that cannot calculate saves no value, or saves 0 and asks for a calculation.
    no_value = b"0?" if b'fullCalcOnLoad="1"' in parts.get("xl/workbook.xml", b"") else b""

    def as_shown(cell: re.Match[bytes]) -> bytes:
        return b'<c %s t="str"><v>%s</v>' % (
            cell[1],
            escape(styles.shown_id(cell[2], cell[3].decode())).encode(),
        )

    for path, xml in sheets.items():
        xml, count = re.subn(_FORMULA % no_value, rb'<c \1 t="str"><v>#NOT_CALCULATED!</v></c>', xml)
        formulas += count
        if styles.of_ids:
            cell = rb'<c (r="\w+") s="(%s)"(?: t="n")?><v>(\d+)</v>' % b"|".join(styles.of_ids)
            xml = re.sub(cell, as_shown, xml)
        parts[path] = xml
    others = {
        f"{formulas:,} of its formulas have no saved value; open it in a spreadsheet and save it.": formulas,
        "Its comments were not read.": any(re.search(r"/comments?\d*\.xml$", path) for path in parts),
        "Its text boxes were not read.": any(b"txBody>" in parts[p] for p in parts if "/drawings/" in p),
        "The addresses of its links were not read.": any(b"<hyperlink " in xml for xml in sheets.values()),
        f"Numbers were read without the signs of their formats: {signs}.": signs,
    }
    return [sentence for sentence, holds in others.items() if holds]


def _check_size(name: str, sheets: Mapping[str, bytes], shared: bytes) -> None:
    sizes = [len(text) for text in re.split(rb"</(?:\w+:)?si>|<si/>", shared)]
    cells = text = 0
    for xml in sheets.values():
        rows, columns = 0, set()
        for cell in _FILLED_CELL.finditer(xml):
            columns.add(cell[1])
            rows = max(rows, int(cell[2]))
        width = max((sum((c - 64) * 26**n for n, c in enumerate(col[::-1])) for col in columns), default=0)
        cells += rows * width
        text += sum(sizes[int(index[1])] for index in _SHARED_TEXT.finditer(xml))
    office.check_size(name, text, MAX_UNPACKED_BYTES)
    if cells > MAX_CELLS:
        raise LimitExceeded(
            f"{name} spans {cells:,} cells; the limit is {MAX_CELLS:,}. Look for a stray cell far away."
        )


def _lines(book: Any, name: str) -> Iterator[Line]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A label that is merged down several rows is true of each. An amount would be counted again.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if top < len(rows) and left < len(rows[top]) and not isinstance(rows[top][left], int | float):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left] if row.count("") < len(row) else ""
    for number, row in enumerate(rows, 1):
        if (line := Line(number, [*map(_cell, row)])).filled:
            yield line


def _cell(value: Any) -> Cell:
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, float):
        if abs(value) >= 2**53 or (abs(value) >= 10**15 and value % 10 == 0):
            return f"{value:.14E}"  # A card's or a citizen's number, which has zeros for its last digits.
        # A spreadsheet shows 15 digits. Those after them are the error of binary arithmetic.
        return int(value) if value.is_integer() else Decimal(f"{value:.15g}")
    if isinstance(value, int | date):
        return value
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(value, "value", value))
