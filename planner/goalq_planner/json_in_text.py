"""Finds the JSON objects and arrays in a model's text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from goalq.errors import LimitExceeded
from goalq.jsontext import dumps
from goalq.limits import NESTING, check_value

_START = re.compile(r"""\{\s*(?:["'}]|\w+\s*:|//)|\[\s*(?:[\[\]{"'\d-]|true|false|null)""")
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\\\n]|\\.)*+'|[\[\]{}]""", re.DOTALL)


class CutOffJson(ValueError):
    """The text opens a JSON value that it never closes. What it holds so far is not to be used."""


def json_values(text: str) -> Iterator[Any]:
    """Each outermost object or array, with slips such as trailing commas repaired."""
    position = 0
    while start := _START.search(text, position):
        position, depth = _end(text, start.start())
        if depth <= NESTING and (value := _parsed(text[start.start() : position])) is not None:
            yield value


def _end(text: str, start: int) -> tuple[int, int]:
    depth = deepest = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token.group(), 0)
        deepest = max(deepest, depth)
        if depth == 0:
            return token.end(), deepest
    raise CutOffJson("The JSON is cut off: a bracket or a quote is never closed.")


def _parsed(text: str) -> Any:
    from json_repair import repair_json

    try:
        try:
            value = json.loads(text, strict=False)
        except json.JSONDecodeError:
            value = repair_json(text, return_objects=True)
        check_value(value, "The JSON")
        dumps(value)
    except (ValueError, LimitExceeded):
        return None
    return value if isinstance(value, dict | list) else None
