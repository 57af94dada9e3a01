"""A model's final text as a result."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from goalq.jsontext import dumps
from goalq.schemas import mismatches
from goalq_planner.json_in_text import CutOffJson, json_values

_FENCED = re.compile(r"\A```\w*\n(.*)```\Z", re.DOTALL)


def read_result_text(content: str, schema: dict[str, Any] | None) -> tuple[Any, list[str]]:
    """The result, and the faults to send back to the model. With faults, the result is not to be used."""
    if not content.strip():
        return content, ["The reply was empty; reply with the result."]
    if schema is None:
        return content, []
    if schema.get("type") == "string" and not content.lstrip().startswith('"'):
        return content.strip(), mismatches(content.strip(), schema)
    try:
        readings = [(value, mismatches(value, schema)) for value in _values(content)]
    except CutOffJson as error:
        return content, [str(error)]
    # A model that writes a draft or an example puts the real one after it.
    fitting = [reading for reading in readings if not reading[1]]
    if fitting:
        return fitting[-1]
    if not mismatches(content.strip(), schema):
        return content.strip(), []
    if readings:
        return max(readings, key=lambda reading: len(dumps(reading[0])))
    return content, ["The reply holds no JSON; reply with JSON that fits the schema."]


def _values(content: str) -> Iterator[Any]:
    text = _FENCED.sub(r"\1", content.strip())
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        dumps(value)  # Refuses NaN and infinity, which Python reads and JSON does not have.
        return iter([value])
    return json_values(text)
