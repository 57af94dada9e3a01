"""A column's cells as the values of a typed parameter. Text that no type asks to convert stays as typed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

from goalq.batch.rows import Row
from goalq.errors import InvalidInput
from goalq.files.options import ReadOptions
from goalq.files.tables.cells import ERROR, SHORTENED, cell_text, column_key
from goalq.files.tables.columns import Column, Kind

key = lru_cache(maxsize=1024)(column_key)


def read_param(rows: Sequence[Row], name: str, schema: dict[str, Any], options: ReadOptions) -> None:
    """Set the param in each row that gives it. Raises InvalidInput if its column has two readings."""
    kinds = _kinds(schema)
    cells = [_cell(row.columns | row.stored if kinds else row.columns, name) for row in rows]
    column = Column(
        name, cells, lambda n: rows[n].place, options, lambda: (c for r in rows for c in r.columns.values())
    )
    for kind in kinds:
        column = replace(column, cells=column.read_as(kind))
    for row, cell, value in zip(rows, cells, column.cells, strict=True):
        if "number" not in kinds and isinstance(cell, str) and SHORTENED.fullmatch(cell):
            raise InvalidInput(f"{row.place}: {name!r} is {cell}, which has lost digits. Export it as text.")
        if value in (None, ""):
            continue
        if isinstance(value, str) and ERROR.fullmatch(value):
            raise InvalidInput(f"{row.place}: {name!r} is {value}, from a formula that has no value.")
        if kinds == ["date"] and not isinstance(value, date):
            raise InvalidInput(f"{row.place}: {name!r} is {cell_text(value)[:60]!r}, which is not a date.")
        row.params[name] = _as_json(value, schema, kinds)


def _kinds(schema: dict[str, Any]) -> list[Kind]:
    declared = schema.get("type", [])
    types = {declared} if isinstance(declared, str) else set(declared)
    if "string" in types:
        return ["date"] if schema.get("format") in ("date", "date-time") else []
    kinds: list[Kind] = ["number", "integer", "boolean"]
    return [kind for kind in kinds if kind in types]


def _as_json(value: Any, schema: dict[str, Any], kinds: list[Kind]) -> Any:
    if isinstance(value, Decimal):
        return int(value) if "number" not in kinds and value == int(value) else float(value)
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if type(value) is int and schema.get("type") in ("string", ["string"]) else value


def _cell(cells: dict[str, Any], name: str) -> Any:
    if name in cells:
        return cells[name]
    return next((cell for column, cell in cells.items() if key(column) == key(name)), None)
