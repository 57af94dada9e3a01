"""Restores the Decimals, dates and times that JSON holds as text. A schema's `format` says which they are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from itertools import zip_longest
from typing import Any

from pydantic import TypeAdapter, ValidationError

from goalq.serialization.json_codec import as_text
from goalq.serialization.jsonable import to_json

Schema = dict[str, Any]

_FORMATS = {"decimal": Decimal, "date": date, "date-time": datetime, "time": time, "duration": timedelta}
# A dict with more keys is taken for a look-up table, whose values are alike.
_MOST_FIELDS = 500


def typed(value: Any, schema: Schema | None) -> Any:
    """Return a copy of a JSON value in which each text has the type that the schema declares for it.

    Text that does not fit its declared format stays text.
    """
    return _Reader(schema).read(value) if schema else value


def schema_of(value: Any) -> Schema | None:
    """Return a schema with which `typed` restores the value from its JSON, or None if it needs none.

    Where a list has text in the same place as a Decimal or a date, both stay text.
    """
    return _common([value]) or None


def part_schema(schema: Schema | None, keys: Sequence[str]) -> Schema | None:
    """Return the schema of the part of a value at these keys and indexes, or None if none is declared."""
    for key in keys:
        parts = [part for option in _options(schema, schema) if (part := _part(option, key))]
        schema = {"anyOf": parts, "$defs": schema.get("$defs", {})} if schema and parts else None
    return schema


def list_schema(item: Schema | None) -> Schema | None:
    """Return the schema of a list of such items."""
    return item and {"items": item, "$defs": item.get("$defs", {})}


class _Reader:
    """Looks into each part of a schema once, however many rows it describes."""

    def __init__(self, schema: Schema) -> None:
        options = list(_options(schema, schema))
        self._adapters = [
            _adapter(option["format"]) for option in options if option.get("format") in _FORMATS
        ]
        self._prefix = max(len(option.get("prefixItems", ())) for option in options)
        self._part = cache(lambda key: (part := part_schema(schema, [key])) and _Reader(part))

    def read(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._read_part(key, part) for key, part in value.items()}
        if isinstance(value, list):
            return [self._read_part(str(min(at, self._prefix)), part) for at, part in enumerate(value)]
        for adapter in self._adapters if isinstance(value, str) else ():
            with suppress(ValidationError):
                return adapter.validate_strings(value, strict=True)
        return value

    def _read_part(self, key: str, value: Any) -> Any:
        return reader.read(value) if (reader := self._part(key)) else value


def _common(values: list[Any]) -> Schema:
    """Describe the values that stand in one place of a list's items."""
    kinds, fields = set(map(type, values)), defaultdict(list)
    options: list[Schema] = [
        {"format": name} for name in _FORMATS if _FORMATS[name] in kinds and str not in kinds
    ]
    for mapping in (value for value in values if isinstance(value, dict)):
        for key, part in mapping.items():
            fields[key if isinstance(key, str) else as_text(to_json(key))].append(part)
    if len(fields) > _MOST_FIELDS:
        parts = {"additionalProperties": _common([part for each in fields.values() for part in each])}
    else:
        parts = {"properties": {key: found for key, each in fields.items() if (found := _common(each))}}
    if items := [part for value in values if isinstance(value, list | set | frozenset) for part in value]:
        parts["items"] = _common(items)
    places = [_common(list(place)) for place in zip_longest(*(v for v in values if isinstance(v, tuple)))]
    options += [{keyword: part} for keyword, part in parts.items() if part]
    options += [{"prefixItems": places}] if any(places) else []
    return {"anyOf": options} if options else {}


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
