"""A cell's text as the value of a typed parameter. Text that no type asks to convert stays as typed."""

import re
import unicodedata
from typing import Any

from goalq.errors import InvalidInput

_TRUTH = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}
_NUMBERS = [
    # Each is a way to write a number, and its decimal mark.
    (re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([, \xa0\u202f']\d{3})+)(\.\d+)?", re.ASCII), "."),
    (re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. \xa0\u202f']\d{3})+)(,\d+)?", re.ASCII), ","),
]
_LONGEST_NUMBER = 100


def typed(name: str, cell: Any, schema: dict[str, Any], decimal_comma: bool) -> Any:
    """Read a number or a boolean as spreadsheets write it. Raises InvalidInput if it is ambiguous.

    `decimal_comma` says that other cells of the column have one, so that `1.234` may be a whole number.
    """
    declared = schema.get("type", [])
    kinds = {declared} if isinstance(declared, str) else set(declared)
    if not isinstance(cell, str):
        return str(cell) if kinds == {"string"} and type(cell) is int else cell
    if "string" in kinds:
        return cell
    if "boolean" in kinds and cell.casefold() in _TRUTH:
        return _TRUTH[cell.casefold()]
    if not kinds & {"number", "integer"}:
        return cell
    readings = _readings(cell)
    if "number" not in kinds:
        readings = {mark: int(value) for mark, value in readings.items() if value % 1 == 0}
    if len(set(readings.values())) > 1 and ("," in cell or decimal_comma):
        low, high = sorted(readings.values(), key=abs)
        raise InvalidInput(
            f"{name!r} is {cell!r}, which could be {low} or {high}. Write it with no grouping."
        )
    return next(iter(readings.values()), cell)


def has_decimal_comma(cell: Any) -> bool:
    """Whether the cell can only be a number with a decimal comma."""
    return isinstance(cell, str) and "," in cell and list(_readings(cell)) == [","]


def _readings(cell: str) -> dict[str, int | float]:
    readings: dict[str, int | float] = {}
    if re.search("[０-９]", cell):
        cell = unicodedata.normalize("NFKC", cell)
    for pattern, mark in _NUMBERS:
        if len(cell) <= _LONGEST_NUMBER and pattern.fullmatch(cell):
            digits = re.sub(rf"[^\d{mark}-]", "", cell).replace(mark, ".")
            readings[mark] = float(digits) if "." in digits else int(digits)
    return readings
