"""Finds the JSON objects and arrays in a model's text."""

import re
from typing import Any

from goalq.limits import check_value
from goalq.model.tool_calls.arguments import read_json
from goalq.serialization.json_codec import dumps

_START = re.compile(r"""(?P<sure>\{\s*+(?:["'}]|//|[a-z_]\w*+\s*+:)|\[\s*+[\[{"'])|\[\s*+[\]\d-]""")
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\\\n]|\\.)*+'|//[^\n]*+|[\[\]{}]""", re.DOTALL)
_DEPTH = {"{": 1, "[": 1, "}": -1, "]": -1}


class BrokenJson(ValueError):
    """The text's JSON is cut off or malformed. No part of it is to be used, and none is guessed."""


def json_values(text: str) -> list[Any]:
    """Return each outermost object or array. Brackets in prose, such as a citation's, are ignored."""
    values: list[Any] = []
    longest, fault, position = 0, None, 0
    while start := _START.search(text, position):
        end = closing(text, start.start())
        if end is None and start["sure"]:
            raise BrokenJson("The JSON is cut off: a bracket or a quote is never closed.")
        if end is None:
            break
        written, position = text[start.start() : end], end
        try:
            values.append(json_value(_TOKEN.sub(_uncommented, written)))
            longest, fault = (len(written), None) if len(written) > longest else (longest, fault)
        except ValueError as error:
            if start["sure"] and len(written) > longest:
                longest, fault = len(written), error
    if fault:
        raise BrokenJson(f"The JSON is not valid: {str(fault).rstrip('.')}.")
    return values


def json_value(text: str) -> Any:
    """Parse the whole text as one value that can be stored. Raises ValueError."""
    value = read_json(text)
    check_value(value, "It")
    dumps(value)  # Refuses NaN and infinity, which Python reads and JSON does not have.
    return value


def closing(text: str, start: int) -> int | None:
    """Return the index after the bracket that closes the one at `start`, or None if none does."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += _DEPTH.get(token[0], 0)
        if depth == 0:
            return token.end()
    return None


def _uncommented(token: re.Match[str]) -> str:
    return "" if token[0].startswith("//") else token[0]
