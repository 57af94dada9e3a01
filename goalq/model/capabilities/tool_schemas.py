"""Looser forms of a tool's schema, for endpoints that take only part of JSON Schema.

Only what the model is shown changes. Arguments are still checked against the tool's own schema.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from goalq.model.calls import ToolSchema
from goalq.model.messages import mapping
from goalq.serialization.json_codec import dumps

_COMBINATORS = ("anyOf", "oneOf", "allOf")
_REFUSED_AT_THE_ROOT = (*_COMBINATORS, "enum", "not")
_HOLDS_SCHEMAS = ("items", "additionalProperties", *_COMBINATORS)
_HOLDS_NAMED_SCHEMAS = ("properties", "$defs", "definitions")


def with_items(tool: ToolSchema) -> ToolSchema:
    """Give every array its `items`, without which OpenAI refuses it. A tuple keeps its `prefixItems`."""
    return replace(tool, parameters=_arrays(tool.parameters, _given_items))


def portable(tool: ToolSchema) -> ToolSchema:
    """Make every array a plain list, and the root a plain object with `properties`."""
    schema = _arrays(tool.parameters, _as_list)
    choices = [mapping(choice) for keyword in _COMBINATORS for choice in schema.get(keyword, ())]
    properties = {
        name: shape for part in (*choices, schema) for name, shape in mapping(part.get("properties")).items()
    }
    root = {keyword: value for keyword, value in schema.items() if keyword not in _REFUSED_AT_THE_ROOT}
    return replace(tool, parameters=root | {"type": "object", "properties": properties})


def untyped(tool: ToolSchema) -> ToolSchema:
    """Keep only the parameters' names, and put the schema in the description."""
    names = portable(tool).parameters["properties"]
    description = f"{tool.description}\nIts arguments must fit this JSON schema: {dumps(tool.parameters)}"
    return ToolSchema(tool.name, description, {"type": "object", "properties": {name: {} for name in names}})


def _arrays(schema: Any, convert: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    if isinstance(schema, list):
        return [_arrays(item, convert) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = convert(schema) if "array" in _types(schema) else dict(schema)
    for keyword in schema.keys() & _HOLDS_SCHEMAS:
        schema[keyword] = _arrays(schema[keyword], convert)
    for keyword in schema.keys() & _HOLDS_NAMED_SCHEMAS:
        schema[keyword] = {name: _arrays(shape, convert) for name, shape in mapping(schema[keyword]).items()}
    return schema


def _types(schema: dict[str, Any]) -> list[Any]:
    return schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]


def _given_items(array: dict[str, Any]) -> dict[str, Any]:
    return {**array, "items": array["items"] if "items" in array else _as_list(array)["items"]}


def _as_list(array: dict[str, Any]) -> dict[str, Any]:
    """A tuple becomes a list of any of its members' types. Older drafts list the members under `items`."""
    items = array.get("items")
    members = [*array.get("prefixItems", ()), *(items if isinstance(items, list) else [items])]
    shapes = list({dumps(shape): shape for shape in members if isinstance(shape, dict)}.values())
    rest = {keyword: value for keyword, value in array.items() if keyword != "prefixItems"}
    if len(shapes) < 2:
        return rest | {"items": shapes[0] if shapes else {}}
    order = f"{array.get('description', '')} In order: {dumps([shape for shape in members if shape])}"
    return rest | {"items": {"anyOf": shapes}, "description": order.strip()}
