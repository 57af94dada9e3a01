"""Reading plan files, in JSON or YAML."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from goalq import limits
from goalq.errors import InvalidInput, LimitExceeded
from goalq.plan.json_loader import read_json
from goalq.plan.scalars import ParseError, TooLarge, resolve_scalars
from goalq.serialization.decoding import decode

_FENCE = re.compile(r"\s*+```[a-zA-Z]*+ *+\n")
_OPENS_LIKE_JSON = re.compile(r'\s*+(?:/|[\[{][\s\[{]*+["/])')


def read_plan_file(path: str | os.PathLike[str]) -> Any:
    """Return the data of a file, or of standard input for "-", for `parse_plan` or `parse_patch`.

    Raises InvalidInput with the file's name and line, or LimitExceeded.
    """
    name = "Standard input" if str(path) == "-" else os.fspath(path)
    try:
        raw = _read(path)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidInput(f"Cannot read the plan file {name}: {cause}.") from None
    return read_plan_bytes(raw, name)


def read_plan_bytes(raw: bytes, name: str) -> Any:
    """Return the data of a plan, a patch or a whole request. `name` starts each error message."""
    if len(raw) > limits.REQUEST_BYTES:
        raise LimitExceeded(f"{name} is too large; the limit on a request or a plan file is 5 MB.")
    try:
        data = _parse(_unfenced(decode(raw, name)), Path(name).suffix.lower())
    except ParseError as error:
        raise InvalidInput(error.sentence(name)) from None
    except RecursionError:
        raise LimitExceeded(
            f"{name} is nested too deeply; the limit on nesting is {limits.NESTING}."
        ) from None
    except TooLarge:
        raise LimitExceeded(f"{name} is too large with its aliases unfolded; the limit is 5 MB.") from None
    if data is None:
        raise InvalidInput(f"{name} is empty; a plan needs steps.")
    limits.check_value(data, name)
    return resolve_scalars(data)


def _read(path: str | os.PathLike[str]) -> bytes:
    """One byte past the limit is enough to refuse, and a pipe may never end."""
    if str(path) == "-":
        return sys.stdin.buffer.read(limits.REQUEST_BYTES + 1)
    with Path(path).open("rb") as file:
        return file.read(limits.REQUEST_BYTES + 1)


def _unfenced(text: str) -> str:
    """Drop the Markdown fence of a plan that was copied from a chat, keeping the line numbers."""
    opening = _FENCE.match(text)
    if opening and text.rstrip().endswith("\n```"):
        return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip().removesuffix("```")
    return text


def _parse(text: str, suffix: str) -> Any:
    if text.lstrip().startswith(("{", "[", "//", "/*")):
        try:
            return read_json(text)
        except ParseError:
            # YAML would accept much broken JSON, and read it as something else.
            if suffix == ".json" or (suffix not in (".yaml", ".yml") and _OPENS_LIKE_JSON.match(text)):
                raise
    from goalq.plan.yaml_loader import read_yaml

    return read_yaml(text)
