"""The one rule by which every kind of tool converts an argument of the wrong JSON type.

A value of a type that its schema allows is never changed. Otherwise, at any depth:

- a string is read as the JSON that it holds: `"5"`, `"true"`, `'["red"]'`;
- strings, numbers and booleans convert to numbers and booleans as in pydantic: `"007"`, `"yes"`, `5.0`;
- a number becomes a string.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from goalq.errors import NoJsonForm
from goalq.serialization.json_codec import dumps
from goalq.serialization.jsonable import to_json
from goalq.tools.compact_schema import Schema

_JSON_TYPES = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
}
_SCALARS = {
    "integer": SchemaValidator(core_schema.int_schema()),
    "number": SchemaValidator(core_schema.float_schema(allow_inf_nan=False)),
    "boolean": SchemaValidator(core_schema.bool_schema()),
}
# pydantic reads a number as one of these, and might not read its digits as the same.
_TIME_FORMATS = ("date", "date-time", "time", "duration")


def coerce(value: Any, schema: Schema, *, float_to_string: bool = True, omit_nulls: bool = False) -> Any:
    """Return the JSON value converted to the types that `schema` asks for. It may still be invalid.

    Without `float_to_string`, 1.1 stays a number: someone may have written it as the version 1.10.
    With `omit_nulls`, a null is left out where its property is optional and cannot be null.
    """
    return _Coercion(schema, float_to_string, omit_nulls).convert(value, [schema])


class _Coercion:
    def __init__(self, root: Schema, float_to_string: bool, omit_nulls: bool) -> None:
        self._root, self._float_to_string, self._omit_nulls = root, float_to_string, omit_nulls

    def convert(self, value: Any, schemas: list[Any]) -> Any:
        choices = [choice for schema in schemas for choice in self._choices(schema, ())]
        for candidate in self._candidates(value, choices):
            if allowing := [choice for choice in choices if _allows(choice, candidate)]:
                return self._convert_children(candidate, allowing)
        return value

    def _convert_children(self, value: Any, choices: list[Schema]) -> Any:
        if isinstance(value, dict):
            kept = {k: v for k, v in value.items() if v is not None or not self._omits_null(k, choices)}
            return {k: self.convert(v, [_property(c, k) for c in choices]) for k, v in kept.items()}
        if isinstance(value, list):
            return [self.convert(v, [_item(c, at) for c in choices]) for at, v in enumerate(value)]
        return value

    def _omits_null(self, name: str, objects: list[Schema]) -> bool:
        if not self._omit_nulls or any(name in _list(each.get("required")) for each in objects):
            return False
        shapes = [shape for each in objects for shape in self._choices(_property(each, name), ())]
        return bool(shapes) and not any(_allows(shape, None) for shape in shapes)

    def _candidates(self, value: Any, choices: list[Schema]) -> Iterator[Any]:
        """Yield the value, then what it can be converted to, best first."""
        yield value
        if value is None or isinstance(value, dict | list):
            return
        if isinstance(value, str):
            with suppress(ValueError, NoJsonForm, RecursionError):
                if (parsed := to_json(json.loads(value))) is not None:
                    yield parsed
        is_number = type(value) is int or (type(value) is float and self._float_to_string)
        if is_number and not any(choice.get("format") in _TIME_FORMATS for choice in choices):
            yield dumps(value)
        for validator in _SCALARS.values():
            with suppress(ValueError):
                yield validator.validate_json(dumps(value))

    def _choices(self, schema: Any, followed: tuple[str, ...]) -> Iterator[Schema]:
        """Yield the alternatives of a schema, following unions and local references."""
        if not isinstance(schema, dict):
            if schema:
                yield {}
            return
        branches = [b for key in ("anyOf", "oneOf", "allOf") for b in _list(schema.get(key))]
        if isinstance(reference := schema.get("$ref"), str) and reference not in followed:
            branches.append(self._lookup(reference))
            followed = (*followed, reference)
        if not branches or "properties" in schema or schema.get("type", "object") != "object":
            yield schema
            return
        for branch in branches:
            yield from self._choices(branch, followed)

    def _lookup(self, reference: str) -> Any:
        start, *path = reference.split("/")
        target: Any = self._root if start == "#" else {}
        for key in path:
            target = target.get(key, {}) if isinstance(target, dict) else {}
        return target


def _allows(schema: Schema, value: Any) -> bool:
    types = _JSON_TYPES[type(value)]
    if members := [schema["const"]] if "const" in schema else _list(schema.get("enum")):
        return any(member == value and types & _JSON_TYPES.get(type(member), set()) for member in members)
    return "type" not in schema or any(name in types for name in _list(schema["type"]) or [schema["type"]])


def _property(schema: Schema, name: str) -> Any:
    """Return a property's schema: True if it may be anything, False if this schema does not know it."""
    declared = schema.get("properties")
    if isinstance(declared, dict) and name in declared:
        return declared[name]
    return "patternProperties" in schema or schema.get("additionalProperties", not declared)


def _item(schema: Schema, index: int) -> Any:
    prefix = _list(schema.get("prefixItems", schema.get("items")))
    return prefix[index] if index < len(prefix) else schema.get("items", True)


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
