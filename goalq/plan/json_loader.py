"""Reading a JSON plan: numbers remember their source text, and a repeated key is an error."""

import json
import re
from typing import Any

from goalq.plan.scalars import ParseError, fraction, integer
from goalq.serialization.jsonc import to_strict_json

_KEY_OR_BRACE = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[{}]')
_CURLY_QUOTES = "“”‘’"


class _RepeatedKey(Exception):
    pass


def read_json(text: str) -> Any:
    """Return the data, with RawScalars. Raises ParseError, or RecursionError for very deep nesting.

    Comments and trailing commas are allowed, as in an editor's own JSON files.
    """
    try:
        return _load(text)
    except ParseError:
        return _load(to_strict_json(text))


def _load(text: str) -> Any:
    try:
        # So that a tab or a line break typed inside a string is read as itself.
        return json.loads(
            text, strict=False, object_pairs_hook=_object, parse_int=integer, parse_float=fraction
        )
    except json.JSONDecodeError as error:
        raise ParseError(f"this is not valid JSON: {_cause(error)}", error.lineno, error.colno) from None
    except _RepeatedKey:
        raise _first_repeat(text) from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made = dict(pairs)
    if len(made) < len(pairs):
        raise _RepeatedKey
    return made


def _first_repeat(text: str) -> ParseError:
    """Scan the text for the key's line, which the parser does not tell its hook."""
    objects: list[set[str]] = []
    for token in _KEY_OR_BRACE.finditer(text):
        if token[0] == "{":
            objects.append(set())
        elif token[0] == "}":
            objects.pop()
        elif token[2]:
            key = json.loads(token[1], strict=False)
            if key in objects[-1]:
                line = text.count("\n", 0, token.start()) + 1
                return ParseError(f"the key {key[:80]!r} is given twice", line)
            objects[-1].add(key)
    return ParseError("a key is given twice")


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not after.strip():
        return "it ends too early"
    if after[0] == "#":
        return "a comment starts with //"
    if after[0] in "'" + _CURLY_QUOTES:
        return 'text needs straight double quotes (")'
    if after[0].isdigit() and before.endswith("0"):
        return "a number cannot start with 0; put it in quotes"
    cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
    return cause if after[0].isascii() else f"{cause}, but found {after[0]!r}"
