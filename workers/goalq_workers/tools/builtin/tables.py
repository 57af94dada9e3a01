"""Reading a goal's tables as data."""

from typing import Any, Protocol, cast

from goalq.files.options import ReadOptions, parse_options
from goalq.tools.context import current_call
from goalq.tools.tool import tool


class Tables(Protocol):
    """What a worker's calls can do with files, besides saving and loading them."""

    def rows(self, name: str, options: ReadOptions) -> list[dict[str, Any]]:
        """Read a table of the goal."""


@tool(effect="read")
def read_table(name: str, sheet: str | None = None, options: dict[str, Any] | None = None) -> list[Any]:
    """The rows of an attached or saved CSV, TSV or xlsx file, as objects. Give options if an error asks."""
    stated = (options or {}) | ({} if sheet is None else {"sheet": sheet})
    return cast("Tables", current_call().files).rows(name, parse_options(stated, "The option"))
