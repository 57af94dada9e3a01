"""Reduces a tool's schema to the subset of JSON Schema that every constrained decoder accepts."""

from typing import Any

_DEEPEST = 5
_TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")


def plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Simplify a schema. References are written out, and bounds and patterns are dropped.

    The result never refuses a value that the tool takes, but for keys that the tool does not name.
    """
    return _plain(schema, schema, 0)


def _plain(schema: Any, root: dict[str, Any], depth: int) -> dict[str, Any]:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return {}
    notes = {key: schema[key] for key in ("description", "format") if isinstance(schema.get(key), str)}
    return {**_form(schema, root, depth), **notes}


def _form(schema: dict[str, Any], root: dict[str, Any], depth: int) -> dict[str, Any]:
    kind = schema.get("type")
    if isinstance(schema.get("$ref"), str):
        return _plain(_target(schema["$ref"], root), root, depth + 1)
    if "const" in schema or schema.get("enum"):
        return {"enum": schema.get("enum") or [schema["const"]]}
    if kind == "object" and schema.get("properties"):
        return _object(schema, root, depth)
    if kind == "object" and (values := _plain(schema.get("additionalProperties"), root, depth + 1)):
        return {"type": "object", "additionalProperties": values}
    if kind == "array":
        items = {} if "prefixItems" in schema else _plain(schema.get("items"), root, depth + 1)
        return {"type": "array", "items": items}
    options = [{**schema, "type": each} for each in kind] if isinstance(kind, list) else None
    if options := options or schema.get("anyOf") or schema.get("oneOf"):
        return {"anyOf": [_plain(option, root, depth + 1) for option in options]}
    return {"type": kind} if kind in _TYPES else {}


def _object(schema: dict[str, Any], root: dict[str, Any], depth: int) -> dict[str, Any]:
    properties = {name: _plain(field, root, depth + 1) for name, field in schema["properties"].items()}
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name in schema.get("required", ()) if name in properties],
        "additionalProperties": bool(schema.get("additionalProperties")),
    }


def _target(reference: str, root: dict[str, Any]) -> Any:
    found: Any = root
    for key in reference.split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found
