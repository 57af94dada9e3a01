"""Decides once for a whole column how its numbers, dates or booleans are written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Literal

from goalq.errors import InvalidInput
from goalq.files.options import ReadOptions
from goalq.files.tables.cells import CURRENCY, NO_VALUE, TRUTH, cell_text, dates, numbers

Kind = Literal["number", "integer", "boolean", "date"]

_SHORT_TRUTH = {"y": True, "1": True, "n": False, "0": False}
# 007, a telephone number, more digits than a spreadsheet keeps, 12E3, an IP address, or 1.23457E+17.
_ID = re.compile(r"0\d.*|\+[\d ]{7,}|\d{16,}|\d+[eE]\d+|(\d{3}\.){3}\d{3}|\d[.,]\d{3,}E\+(1[1-9]|2\d)")


@dataclass(frozen=True)
class Column:
    """A column's cells. `place` says where the cell at an index is, for a message.

    `beside` gives the cells of the whole table, for a column that does not show its own decimal mark.
    """

    name: str
    cells: Sequence[Any]
    place: Callable[[int], str]
    options: ReadOptions
    beside: Callable[[], Iterable[Any]] = tuple

    def read_as(self, kind: Kind) -> list[Any]:
        """Return the cells as values of a kind, leaving those that are none. Raises InvalidInput."""
        if kind == "boolean":
            truth = TRUTH | _SHORT_TRUTH
            return [truth.get(cell_text(cell).casefold(), cell) for cell in self.cells]
        texts = dict.fromkeys(cell for cell in self.cells if isinstance(cell, str))
        read = dates if kind == "date" else numbers
        return self._values(kind, {text: found for text in texts if (found := read(text))})

    def read(self) -> list[Any]:
        """Return the cells as values of the one kind that they all are, or as text. Raises InvalidInput."""
        texts = dict.fromkeys(c for c in self.cells if isinstance(c, str) and c.casefold() not in NO_VALUE)
        stored = set(map(type, self.cells)) - {str}
        # NO alone is Norway.
        if not stored and list(texts) in ([], ["NO"]):
            return self._texts()
        if stored <= {bool} and all(text.casefold() in TRUTH for text in texts):
            values = self.read_as("boolean")
        elif stored <= {int, Decimal} and (found := _all(_amount, texts)) is not None:
            values = self._values("number", found)
        elif stored <= {date, datetime} and (days := _all(dates, texts)) is not None:
            values = self._values("date", days)
        else:
            return self._texts()
        if datetime in map(type, values):
            values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
        return [None if isinstance(value, str) else value for value in values]

    def _texts(self) -> list[str | None]:
        return [cell_text(cell) or None for cell in self.cells]

    def _values(self, kind: Kind, readings: Mapping[str, Mapping[str, Any]]) -> list[Any]:
        way = self._way(kind, readings)
        values = {text: found[way] for text, found in readings.items()}
        if kind != "date":
            self._check_currency(readings)
            values = {text: int(n) if n.as_tuple().exponent >= 0 else n for text, n in values.items()}
        return [values.get(cell, cell) if isinstance(cell, str) else cell for cell in self.cells]

    def _way(self, kind: Kind, readings: Mapping[str, Mapping[str, Any]]) -> str:
        """Return the decimal mark, or the order of day and month, that fits every cell."""
        option, ways = ("date_order", ["dmy", "mdy"]) if kind == "date" else ("decimal", [".", ","])
        stated = getattr(self.options, option)
        ways, reason = ([stated], f"{option} is {stated!r}") if stated else (ways, "")
        for text, found in readings.items():
            fitting = [way for way in ways if way in found]
            if not fitting:
                raise self._error(text, f"but {reason}. Write the whole column in one way.")
            if fitting != ways:
                ways, reason = fitting, f"another row has {text!r}"
        if kind == "integer":
            ways = [w for w in ways if all(n[w] == int(n[w]) for n in readings.values())] or ways[:1]
        for text, found in readings.items():
            if (first := found[ways[0]]) != (last := found[ways[-1]]):
                if kind != "date" and len(marks := _marks_beside_grouping(self.beside())) == 1:
                    return marks.pop()
                cure = f"Give the read option {option} as {ways[0]!r} or {ways[-1]!r}."
                raise self._error(text, f"which could be {_plain(first)} or {_plain(last)}. {cure}")
        return ways[0]

    def _check_currency(self, texts: Mapping[str, Any]) -> None:
        signs = {sign[0].strip(): text for text in texts if (sign := CURRENCY.search(text))}
        if len(signs) > 1:
            first, other, *_ = signs.values()
            raise self._error(other, f"but another row has {first!r}. Give the currency a column.")

    def _error(self, text: str, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.place(self.cells.index(text))}: {self.name!r} is {text!r}, {problem}")


def _all(read: Callable[[str], dict[str, Any]], texts: Mapping[str, None]) -> dict[str, Any] | None:
    """Return the readings of every text, or None at the first that has none."""
    readings = {}
    for text in texts:
        readings[text] = read(text)
        if not readings[text]:
            return None
    return readings


def _marks_beside_grouping(cells: Iterable[Any]) -> set[str]:
    """Return the decimal marks of numbers like 1,250.5. Only these show a locale: 1.5 may be a version."""
    both = (cell for cell in cells if isinstance(cell, str) and "," in cell and "." in cell)
    return {mark for cell in both for mark in numbers(cell)}


def _amount(text: str) -> dict[str, Decimal]:
    return {} if _ID.fullmatch(text) else numbers(text)


def _plain(value: Decimal | date) -> str:
    return cell_text(value.normalize() if isinstance(value, Decimal) else value)
