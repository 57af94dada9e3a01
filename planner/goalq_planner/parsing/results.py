"""Reads a step's result from a model's final text."""

from contextlib import suppress
from typing import Any

from goalq.serialization.json_codec import dumps
from goalq.serialization.json_schema import mismatches
from goalq_planner.parsing.extract_json import BrokenJson, json_value, json_values


def read_result_text(content: str, schema: dict[str, Any] | None) -> tuple[Any, list[str]]:
    """Return the result and its validation errors. If there are any, the result must not be used."""
    text = content.strip()
    if not text:
        return content, ["The reply was empty; reply with the result."]
    if schema is None:
        return content, []
    try:
        values, fault = _values(text), "The reply holds no JSON; reply with JSON that fits the schema."
    except BrokenJson as error:
        values, fault = [], str(error)
    # A model that writes a draft puts the real one after it. A string may well come without its quotes.
    for value in (*reversed(values), text):
        if not mismatches(value, schema):
            return value, []
    if schema.get("type") == "string" or (not values and "enum" in schema):
        return text, mismatches(text, schema)
    if not values:
        return content, [fault]
    meant = max(values, key=lambda value: len(dumps(value)))
    return meant, mismatches(meant, schema)


def _values(text: str) -> list[Any]:
    with suppress(ValueError):
        return [json_value(text)]
    return json_values(text)
