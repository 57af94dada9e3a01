"""Restores the Decimals, dates and times that JSON holds as text. A schema's `format` says which they are."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

Schema = dict[str, Any]

_FORMATS = {"decimal": Decimal, "date": date, "date-time": datetime, "time": time, "duration": timedelta}


def typed(value: Any, schema: Schema | None) -> Any:
    """Return a copy of a JSON value in which each text has the type that the schema declares for it.

    Text that does not fit its declared format stays text.
    """
    if not schema:
        return value
    if isinstance(value, dict):
        return {key: typed(part, part_schema(schema, [key])) for key, part in value.items()}
    if isinstance(value, list):
        return [typed(part, part_schema(schema, [str(index)])) for index, part in enumerate(value)]
    if isinstance(value, str):
        for name in (option.get("format") for option in _options(schema, schema)):
            if name in _FORMATS:
                with suppress(ValidationError):
                    return _adapter(name).validate_strings(value, strict=True)
    return value


def part_schema(schema: Schema | None, keys: Sequence[str]) -> Schema | None:
    """Return the schema of the part of a value at these keys and indexes, or None if none is declared."""
    for key in keys:
        parts = [part for option in _options(schema, schema) if (part := _part(option, key))]
        schema = {"anyOf": parts, "$defs": schema.get("$defs", {})} if schema and parts else None
    return schema


def list_schema(item: Schema | None) -> Schema | None:
    """Return the schema of a list of such items."""
    return item and {"items": item, "$defs": item.get("$defs", {})}


def _part(schema: Schema, key: str) -> Any:
    if key in schema.get("properties", ()):
        return schema["properties"][key]
    if key.isdecimal() and int(key) < len(schema.get("prefixItems", ())):
        return schema["prefixItems"][int(key)]
    return schema.get("items") or schema.get("additionalProperties")


def _options(schema: Any, root: Any, followed: tuple[str, ...] = ()) -> Iterator[Schema]:
    """Yield the schema, and those that it refers to or offers as choices."""
    if not isinstance(schema, dict):
        return
    yield schema
    if (name := str(schema.get("$ref", "")).removeprefix("#/$defs/")) and name not in followed:
        yield from _options(root.get("$defs", {}).get(name), root, (*followed, name))
    for keyword in ("anyOf", "oneOf", "allOf"):
        for option in schema.get(keyword, ()):
            yield from _options(option, root, followed)


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_FORMATS[name])
