"""Reading a JSON Lines file in which each line is an object."""

import json
from collections.abc import Iterator
from typing import Any

from goalq.errors import InvalidInput


def read_objects(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with its line number. Blank lines are skipped. Raises InvalidInput."""
    # Not `splitlines`, which also splits at separators that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line.strip())
        except (ValueError, RecursionError) as error:
            problem = (
                f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            )
            raise InvalidInput(
                f"{name}, line {number}: not valid JSON ({problem}). Write one object on each line."
            ) from None
        if not isinstance(value, dict):
            raise InvalidInput(f"{name}, line {number}: not a JSON object. Write one object on each line.")
        yield number, value
