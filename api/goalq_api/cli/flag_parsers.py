"""Reading the values of flags."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from goalq import limits
from goalq.errors import InvalidInput, LimitExceeded
from goalq.serialization.decoding import decode
from goalq.settings import read_variable


def names(values: Sequence[str], _flag: str = "") -> list[str]:
    """Read the names in a flag that is repeated, or lists several with commas."""
    return list(dict.fromkeys(name.strip() for value in values for name in value.split(",") if name.strip()))


def json_value(value: str, flag: str) -> Any:
    """Read JSON, or @FILE that holds it."""
    try:
        return json.loads(text_or_file(value, flag), parse_constant=_refuse)
    except RecursionError:
        raise LimitExceeded(f"{flag} is nested too deeply; the limit is {limits.NESTING}.") from None
    except InvalidInput:
        raise
    except ValueError as error:
        raise InvalidInput(f"{flag} is not valid JSON: {error}.") from None


def json_object(value: str, flag: str) -> dict[str, Any]:
    """Read a JSON object, or @FILE that holds one."""
    if not isinstance(read := json_value(value, flag), dict):
        raise InvalidInput(f'{flag} takes a JSON object, such as {{"name": "value"}}.')
    return read


def json_or_text(value: str, flag: str) -> Any:
    """Read a JSON object or list, or else plain text. Either may be in @FILE."""
    text = text_or_file(value, flag)
    try:
        return json_value(text, flag) if text.lstrip().startswith(("{", "[")) else text
    except LimitExceeded:
        raise
    except InvalidInput:
        return text


def schema(value: str, flag: str) -> dict[str, Any]:
    """Read a JSON schema, or the file that holds it."""
    return json_object(value if value.lstrip().startswith(("{", "[", "@")) else f"@{value}", flag)


def pairs(values: Sequence[str], flag: str) -> dict[str, Any]:
    """Merge values that are each KEY=VALUE, whose value stays text, or a JSON object."""
    found: dict[str, Any] = {}
    for value in values:
        key, equals, text = value.partition("=")
        if value.lstrip().startswith(("{", "@")):
            found |= json_object(value, flag)
        elif key and equals:
            found[key] = text
        else:
            raise InvalidInput(f"{flag} takes KEY=VALUE or a JSON object, not {value[:50]!r}.")
    return found


def secrets(values: Sequence[str], flag: str) -> dict[str, Any]:
    """Read values as `pairs` does. A NAME alone is that of a variable, which keeps its value out of `ps`."""
    found: dict[str, Any] = {}
    for value in values:
        if "=" in value[1:] or value.lstrip().startswith(("{", "@")):
            found |= pairs([value], flag)
        elif secret := read_variable(value):
            found[value] = secret
        else:  # Not quoted: it may be the secret itself.
            raise InvalidInput(f"{flag} takes NAME=VALUE, @FILE, or the name of a variable that is set.")
    return found


def text_or_file(value: str, flag: str) -> str:
    """The value, or the text of the file that it names as @FILE."""
    if not value.startswith("@"):
        return value
    try:
        with Path(value[1:]).open("rb") as file:
            raw = file.read(limits.REQUEST_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {value[1:]} for {flag}: {error.strerror}.") from None
    if len(raw) > limits.REQUEST_BYTES:
        raise LimitExceeded(f"{value[1:]} is too large; the limit on a request is 5 MB.")
    return decode(raw, value[1:])


def _refuse(constant: str) -> None:
    raise ValueError(f"it has no {constant}")
