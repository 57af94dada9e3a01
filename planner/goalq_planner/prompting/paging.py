"""Fits a large value into a prompt, as a page or a summary. `room` is a budget in characters."""

from collections.abc import Iterable
from typing import Any

from goalq.files.images import without_encoded_images
from goalq.model.calls import ChatMessage, ModelCall
from goalq.serialization.json_codec import as_text, dumps
from goalq_planner.prompting.summarise import reduce_texts
from goalq_planner.prompting.truncate import DEFAULT_CHARS, PARTIAL

__all__ = ["DEFAULT_CHARS", "PARTIAL", "excerpt", "is_partial", "page", "summarise"]

SUMMARY_BATCHES = 50
"""One request for a summary reads at most this many batches of text, so that its cost has a bound."""

_SHORTEST_PAGE = 20


def excerpt(name: str, value: Any, room: int, offset: int = 0) -> str:
    """Return the value's text if it fits, or else the page at `offset` and how to read on."""
    text = without_encoded_images(as_text(value))
    offset = max(offset, 0)
    if offset and offset >= len(text):
        return f"[{dumps(name)} has only {len(text)} characters, so there is nothing at offset {offset}.]"
    return page(name, text[offset : offset + max(room, _SHORTEST_PAGE)], len(text), room, offset)


def page(name: str, text: str, size: int, room: int, offset: int = 0) -> str:
    """Format a page as `excerpt` does, given only the `text` at `offset` of a value of `size` characters."""
    if offset == 0 and size <= min(room, len(text)):
        return text
    longest_line = len(_read_on(name, offset, size, size))
    # However small the budget, a page moves forward, so paging ends.
    part = text[: max(room - longest_line, _SHORTEST_PAGE)]
    end = offset + len(part)
    if end < size:
        return part + _read_on(name, offset, end, size)
    return f"{part}\n{PARTIAL}characters {offset}-{end} of {size}, the end.]" if offset else part


def is_partial(messages: Iterable[ChatMessage]) -> bool:
    """Whether the model has been told that something is shown only in part."""
    return any(PARTIAL in as_text(message.get("content")) for message in messages)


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


def _read_on(name: str, start: int, end: int, size: int) -> str:
    return f"\n{PARTIAL}characters {start}-{end} of {size}. More: read_result({dumps(name)}, offset={end})]"
