"""Read the JSON that models write for tool calls.

Only notation is repaired. A general repairer also closes brackets and fills in values, which would
turn a refund of `1` cut off from `1500` into a call that runs.
"""

import json
import re
from contextlib import suppress
from typing import Any

from goalq.errors import LimitExceeded
from goalq.limits import check_value
from goalq.serialization.json_codec import as_text, dumps

_FENCE = re.compile(r"\A```\w*\s*(.*)```\Z", re.S)
# A gateway that put a stream together may have kept the `{}` that the stream opened with.
_EMPTY_OPENING = re.compile(r'\A\{\}\s*(?=\{\s*")')
_NOTATION = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+")
      | '(?P<single>(?:[^'\\]|\\.)*+)'
      | (?P<comma>,(?=\s*[}\]]))
      | (?P<key>\b[^\W\d]\w*+(?=\s*:))
      | (?P<constant>\b(?:True|False|None)\b)
      | (?P<unclosed>["'].*)""",
    re.S | re.X,
)
_REQUOTED = {"\\'": "'", '"': '\\"'}
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_SHOWN_CHARACTERS = 200


def read_json(text: str) -> Any:
    """JSON, perhaps in a fence, with trailing commas, single quotes or bare keys. Raises ValueError."""
    text = _FENCE.sub(r"\1", text.strip())
    try:
        with suppress(ValueError):
            return json.loads(text, strict=False)
        return json.loads(_NOTATION.sub(_as_json, text), strict=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _as_json(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "single":
            return '"' + re.sub(r'\\.|"', lambda part: _REQUOTED.get(part[0], part[0]), match["single"]) + '"'
        case "comma":
            return ""
        case "key":
            return f'"{match[0]}"'
        case "constant":
            return _CONSTANTS[match[0]]
    return match[0]


def read_arguments(given: Any, *, cut_off: bool = False) -> tuple[dict[str, Any], str | None]:
    """A call's arguments, or no arguments and what to tell the model."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return {}, "The call was cut off before its arguments. Send it again." if cut_off else None
    try:
        return _checked(given), None
    except (ValueError, LimitExceeded) as error:
        problem = "were cut off" if cut_off else f"are not a whole JSON object ({error})"
        shown = as_text(given if isinstance(given, str) else repr(given))[:_SHOWN_CHARACTERS]
        return (
            {},
            f"The arguments {problem}, so the tool was not called. Send the call again. You sent: {shown}",
        )


def _checked(value: Any) -> dict[str, Any]:
    for _ in range(2):  # Some servers encode the arguments twice.
        if isinstance(value, str):
            value = read_json(_EMPTY_OPENING.sub("", value))
    if value is None or value == []:
        return {}
    if not isinstance(value, dict):
        raise ValueError("they must be named")
    check_value(value, "The object")
    json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # Refuses NaN and half a surrogate pair.
    return value


def echoed(given: Any, arguments: dict[str, Any]) -> str:
    """The arguments for the history, where servers parse them again: as they came, if that is valid JSON."""
    with suppress(ValueError, TypeError, RecursionError):
        if json.loads(given) == arguments:
            return str(given)
    return dumps(arguments)
