"""JSON schemas cut down to what a model needs, since they are paid for in every prompt."""

from typing import Any

Schema = dict[str, Any]

_NOISE = {"title", "$schema", "$defs", "discriminator"}
_HOLDS_SCHEMAS = {
    "items",
    "prefixItems",
    "additionalProperties",
    "propertyNames",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
}
_HOLDS_NAMED_SCHEMAS = {"properties", "patternProperties"}
_DEFINITIONS = "#/$defs/"
# Definitions that use each other twice over would unfold exponentially.
_MAX_UNFOLDED = 100


def compact(schema: Schema, *, keep_null: bool = False) -> Schema:
    """Drop titles and null defaults, and unfold references, which several endpoints cannot follow.

    `keep_null` is for results: a caller can leave a null argument out, but a result holds its nulls.
    """
    return _Compaction(schema, keep_null).result()


class _Compaction:
    def __init__(self, schema: Schema, keep_null: bool) -> None:
        self._keep_null = keep_null
        self._root = schema
        self._definitions: Schema = schema.get("$defs", {})
        self._kept: list[str] = []
        self._unfolded = 0

    def result(self) -> Schema:
        schema: Schema = self._shrink(self._root, ())
        kept = {name: self._shrink(self._definitions[name], (name,)) for name in self._kept}
        return schema | {"$defs": kept} if kept else schema

    def _shrink(self, schema: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(schema, list):
            return [self._shrink(item, inside) for item in schema]
        if not isinstance(schema, dict):
            return schema
        name = str(schema.get("$ref", "")).removeprefix(_DEFINITIONS)
        if name in self._definitions:
            if name not in inside and self._unfolded < _MAX_UNFOLDED:
                self._unfolded += 1
                beside = {key: value for key, value in schema.items() if key != "$ref"}
                return self._shrink(self._definitions[name] | beside, (*inside, name))
            if name not in self._kept:
                self._kept.append(name)
        shrunk = {k: self._keyword(k, v, inside) for k, v in schema.items() if k not in _NOISE}
        return shrunk if self._keep_null else _without_null(shrunk)

    def _keyword(self, keyword: str, value: Any, inside: tuple[str, ...]) -> Any:
        if keyword in _HOLDS_NAMED_SCHEMAS:
            return {name: self._shrink(schema, inside) for name, schema in value.items()}
        return self._shrink(value, inside) if keyword in _HOLDS_SCHEMAS else value


def _without_null(schema: Schema) -> Schema:
    """Where the default is null, leaving the value out says the same as null."""
    if schema.get("default", ...) is not None:
        return schema
    del schema["default"]
    choices = [choice for choice in schema.pop("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1 and isinstance(choices[0], dict):
        return choices[0] | schema
    return schema | {"anyOf": choices} if choices else schema
