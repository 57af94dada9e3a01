"""Fits a large value into a prompt, as a page or a summary. `room` is a budget in characters."""

import json
import re
from collections.abc import Iterable
from typing import Any

from goalq.files.images import without_encoded_images
from goalq.model.calls import ChatMessage, ModelCall
from goalq.serialization.json_codec import as_text, dumps
from goalq_planner.prompting.summarise import reduce_texts
from goalq_planner.prompting.truncate import DEFAULT_CHARS, PARTIAL, label

__all__ = [
    "DEFAULT_CHARS",
    "PARTIAL",
    "excerpt",
    "first_pages",
    "is_partial",
    "page",
    "range_of",
    "summarise",
    "table_outline",
]

SUMMARY_BATCHES = 50
"""One request for a summary reads at most this many batches of text, so that its cost has a bound."""

_SHORTEST_PAGE = 20
_FEW_ROWS_CHARS = 1_500
_FEWEST_ROWS = 20
_RANGE = re.compile(re.escape(PARTIAL) + r"(?:a summary of )?characters (\d+)-(\d+) of .*\]\Z")
_FIRST_PAGE = re.compile(
    re.escape(PARTIAL) + r'characters 0-(\d+) of \d+\. More: read_result\(("(?:\\["\\]|[^"\\\x00-\x1f])*")'
)


def excerpt(name: str, value: Any, room: int, offset: int = 0) -> str:
    """Return the value's text if it fits, or else the page at `offset` and how to read on."""
    text = without_encoded_images(as_text(value))
    offset = max(offset, 0)
    if offset and offset >= len(text):
        return f"[{dumps(name)} has only {len(text)} characters, so there is nothing at offset {offset}.]"
    start = text[offset : offset + max(room, _SHORTEST_PAGE)]
    return page(name, start, len(text), room, offset, "" if offset else table_outline(value))


def table_outline(value: Any) -> str:
    """Return the number of rows and the columns of a long list of objects, or nothing for any other value."""
    if not (isinstance(value, list) and len(value) >= _FEWEST_ROWS and all(type(r) is dict for r in value)):
        return ""
    columns = dict.fromkeys(column for row in value for column in row)
    return f"{len(value):,} rows of {label(dumps(list(columns)), 400)}"


def page(name: str, text: str, size: int, room: int, offset: int = 0, table: str = "") -> str:
    """Format a page as `excerpt` does, given only the `text` at `offset` of a value of `size` characters.

    A `table` that does not fit shows that outline and a few rows: code reads it better than a model.
    """
    if offset == 0 and size <= min(room, len(text)):
        return text
    table = f". For run_code, it is {table}" if table and room >= _FEW_ROWS_CHARS else ""
    room = _FEW_ROWS_CHARS if table else room
    longest_line = len(_read_on(name, offset, size, size, table))
    # However small the budget, a page moves forward, so paging ends.
    part = text[: max(room - longest_line, _SHORTEST_PAGE)]
    end = offset + len(part)
    if end < size:
        return part + _read_on(name, offset, end, size, table)
    return f"{part}\n{PARTIAL}characters {offset}-{end} of {size}, the end.]" if offset else part


def is_partial(messages: Iterable[ChatMessage]) -> bool:
    """Whether the model has been told that something is shown only in part."""
    return any(PARTIAL in as_text(message.get("content")) for message in messages)


def first_pages(messages: Iterable[ChatMessage]) -> dict[str, int]:
    """Return the names of the values that the messages show in part, each with the end of its first page."""
    found = (page for message in messages for page in _FIRST_PAGE.finditer(as_text(message.get("content"))))
    return {json.loads(page[2]): int(page[1]) for page in found}


def range_of(shown: str) -> tuple[int, int] | None:
    """Return the characters that a page or a summary covers, or None for any other text."""
    found = _RANGE.search(shown)
    return (int(found[1]), int(found[2])) if found else None


def summarise(name: str, value: Any, focus: str, ask: ModelCall, room: int, offset: int = 0) -> str:
    """Have the model `ask` summarise what the value says about `focus`, in at most `room` characters."""
    text = without_encoded_images(as_text(value))
    offset = max(offset, 0)
    if len(text) - offset <= room:
        return excerpt(name, text, room, offset)
    end = min(offset + SUMMARY_BATCHES * DEFAULT_CHARS, len(text))
    covered = f"{PARTIAL}a summary of characters {offset}-{end} of {len(text)}."
    rest = f" The rest: read_result({dumps(name)}, offset={end})" if end < len(text) else ""
    line = f"\n{covered}{rest}]"
    return reduce_texts([(name, text[offset:end])], focus, "step", ask, room - len(line)) + line


def _read_on(name: str, start: int, end: int, size: int, table: str) -> str:
    more = f"read_result({dumps(name)}, offset={end})"
    return f"\n{PARTIAL}characters {start}-{end} of {size}. More: {more}{table}]"
