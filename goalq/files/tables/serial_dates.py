"""Dates that a spreadsheet saved as its count of days, such as 45366, because they had lost their format."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from goalq.files.tables.cells import NO_VALUE, Line, cell_text, dates, numbers
from goalq.files.tables.layout import HEAD

DAY_ZERO = datetime(1899, 12, 30)
MAC_DAY_ZERO = datetime(1904, 1, 1)

_SERIAL = re.compile(r"[1-6]\d{4}([.,]\d+)?")
_NAMES_A_DATE = re.compile(
    r"(?i:(?<![a-z])date$|^date of |birthday$|datum$|^fecha\b)|[a-z]Date$|(日期|日付|生日)$"
)
_NAMES_AN_AMOUNT = re.compile(
    r"(?i:(?<![a-z])(to|at|on|by|per|as|since)[ _-])|[a-z](To|At|On|By|As)[A-Z]|截[至止]"
)
"""Such as "Paid to date" and "Balance at due date"."""
_YEARS_AND_DAYS = re.compile(r"2\d[0-3]\d\d")
"""Some systems write the 75th day of 2024 as 24075."""


def restore_dates(lines: Sequence[Line], day_zero: datetime = DAY_ZERO) -> list[str]:
    """Put dates in place of such numbers under a name for dates, and say where.

    One that is only among dates may be an amount, as on a form. It is kept, and named.
    """
    said = []
    for column in range(max((len(line.cells) for line in lines[:HEAD]), default=0)):
        filled = [line.cells for line in lines if column < len(line.cells) and line.cells[column] != ""]
        name, serials, years = _survey(cell_text(cells[column]) for cells in filled)
        days = {text: _as_date(text, day_zero) for text in serials}
        is_named = _NAMES_A_DATE.search(name) and not _NAMES_AN_AMOUNT.search(name)
        if is_named and not all(map(_YEARS_AND_DAYS.fullmatch, serials)):
            for cells in filled:
                cells[column] = days.get(cell_text(cells[column]), cells[column])
            said.append(f"In {name[:80]!r}, numbers were read as dates: {serials[0]} is {days[serials[0]]}.")
        elif days and all(years & {day.year - 1, day.year, day.year + 1} for day in days.values()):
            said.append(f"Below {name[:80]!r}, {serials[0]} is among dates, and may be {days[serials[0]]}.")
    return said


def _survey(column: Iterable[str]) -> tuple[str, list[str], set[int]]:
    """Return a column's name, and its counts of days and its dates' years down to the next words."""
    name, serials, years, seen = "", [], set[int](), set()
    for text in column:
        if text in seen or text.casefold() in NO_VALUE:
            continue
        seen.add(text)
        if _SERIAL.fullmatch(text):
            serials.append(text)
        elif found := dates(text):
            years |= {day.year for day in found.values()}
        elif numbers(text):
            return name, [], years
        elif serials or years or len(seen) > HEAD:
            break
        else:
            name = text
    return name, serials, years


def _as_date(serial: str, day_zero: datetime) -> date:
    seconds = round(float(serial.replace(",", ".")) * 86_400)
    moment = day_zero + timedelta(seconds=seconds)
    return moment if seconds % 86_400 else moment.date()
