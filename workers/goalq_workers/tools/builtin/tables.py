"""Reading a goal's tables as data."""

from typing import Any

from goalq.files.options import parse_options
from goalq.tools.context import current_call
from goalq.tools.tool import tool


@tool(effect="read")
def read_table(name: str, sheet: str | None = None, options: dict[str, Any] | None = None) -> list[Any]:
    """The rows of an attached or saved CSV, TSV or xlsx file, as objects. Give options if an error asks."""
    stated = (options or {}) | ({} if sheet is None else {"sheet": sheet})
    return current_call().files.rows(name, parse_options(stated, "The option"))
