"""A table's cells, and the ways in which one can be read as a number, a date or a boolean."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import NamedTuple

Cell = str | int | Decimal | bool | date
"""Text, or the value that a workbook stores. An empty cell is an empty text."""

ERROR = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|NOT_CALCULATED)!|NAME\?)")
"""What a spreadsheet shows for a formula that has no value."""

SHORTENED = re.compile(r"\d([.,]\d{1,14})?E\+(1[1-9]|2\d)")
"""How a spreadsheet saves a long id that it took for a number."""

NO_VALUE = {"", "-", "–", "—", "n/a", "na", "#n/a", "nan", "null", "none"}
_TRUE = ["true", "yes", "是", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "истина"]
_FALSE = ["false", "no", "否", "falsch", "faux", "falso", "ложь"]
TRUTH = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)

_PLAIN_INTEGER = re.compile(r"-?\d{1,100}", re.ASCII)
_PLAIN_FRACTION = re.compile(r"-?\d{1,100}\.\d\d?", re.ASCII)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(([, '’])\d{3}(\3\d{3})*|(,\d\d)+,\d{3}))(\.\d+)?(?<=\d)", re.ASCII),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([. '’])\d{3}(\2\d{3})*)(,\d+)?", re.ASCII),
}
_SIGNED = re.compile(r"([+-]?)(.+?)([eE][+-]?\d{1,2})?", re.ASCII)
_WIDE = re.compile("[！-～\xa0\u202f\u2009]+")
CURRENCY = re.compile(r" ?[$€£¥￥₹₩元] ?")
_LONGEST = 100
# Marks of direction and width that come with pasted text, and DOS's mark for the end of a file.
_UNSEEN = "\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u2060\ufeff\x1a"

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:size]: n for n, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_TIME = r"(?:[ T]+(?P<time>\d\d?:\d\d[\d:.]*(?:Z|[+-][\d:]+)?) ?(?P<half>[AP]M)?)?"
_DATES = [
    (re.compile(pattern + _TIME, re.ASCII | re.IGNORECASE), orders)
    for pattern, orders in [
        (r"(?P<y>\d{4})[-/.年] ?(?P<m>\d\d?)[-/.月] ?(?P<d>\d\d?)[日.]?", ("dmy", "mdy")),
        (r"(?P<d>\d\d?)[ -](?P<m>[a-z]{3,9})\.?,?[ -](?P<y>\d{4})", ("dmy", "mdy")),
        (r"(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?),? (?P<y>\d{4})", ("dmy", "mdy")),
        (r"(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.](?P<y>\d{4})", ("dmy",)),
        (r"(?P<m>\d\d?)[-/](?P<d>\d\d?)[-/](?P<y>\d{4})", ("mdy",)),
    ]
]


class Line(NamedTuple):
    """A row that is not empty, with the number of the line or row on which it starts."""

    number: int
    cells: list[Cell]

    @property
    def filled(self) -> int:
        """How many of its cells hold something."""
        return len(self.cells) - self.cells.count("")


def column_key(name: str) -> str:
    """A column's name without case, spacing and punctuation, so that "Order ID" matches `order_id`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def tidy(text: str) -> str:
    """Return a cell's text without the space round it, and with accents joined to their letters."""
    apart = not text.isascii() and any(map(unicodedata.combining, text))
    return (unicodedata.normalize("NFC", text) if apart else text).strip().strip(_UNSEEN).strip()


def cell_text(cell: Cell) -> str:
    """Return a cell as a CSV file would hold it."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"{cell:f}" if isinstance(cell, Decimal) else str(cell)


def numbers(text: str) -> dict[str, Decimal]:
    """Return the number that a text is under each decimal mark that fits it."""
    if _PLAIN_INTEGER.fullmatch(text):
        return dict.fromkeys(_DIGITS, Decimal(text))
    if _PLAIN_FRACTION.fullmatch(text):
        return {".": Decimal(text)}
    if len(text) > _LONGEST or not (text[-1:].isdecimal() or any(map(str.isdecimal, text))):
        return {}
    text = CURRENCY.sub("", _narrow(text), count=1)
    negative = text.endswith("-") or (text.startswith("(") and text.endswith(")"))
    if not (parts := _SIGNED.fullmatch("-" + text[text.endswith(")") : -1] if negative else text)):
        return {}
    sign, digits, exponent = parts.groups("")
    return {
        mark: Decimal(sign + re.sub(rf"[^\d{mark}]", "", digits).replace(mark, ".") + exponent)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }


def dates(text: str) -> dict[str, date]:
    """Return the date, with any time, that a text is under each order of day and month that fits it."""
    found: dict[str, date] = {}
    text = _narrow(text[:_LONGEST])
    for pattern, orders in _DATES:
        if parts := pattern.fullmatch(text):
            with suppress(ValueError):
                found |= dict.fromkeys(orders, _date(parts))
    return found


def _date(parts: re.Match[str]) -> date:
    day = date(int(parts["y"]), int(_MONTH.get(parts["m"].lower(), parts["m"])), int(parts["d"]))
    if not parts["time"]:
        return day
    hours, _, rest = parts["time"].partition(":")
    hour = int(hours) % 12 + 12 * (parts["half"].upper() == "PM") if parts["half"] else int(hours)
    return datetime.combine(day, time.fromisoformat(f"{hour:02}:{rest}"))


def _narrow(text: str) -> str:
    """Full-width digits and no-break spaces become plain ones. NFKC would also make 10² into 102."""
    if text.isascii():
        return text
    return _WIDE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text).replace("−", "-")
