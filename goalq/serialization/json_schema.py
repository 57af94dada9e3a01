"""JSON schemas for results and answers. Nothing here fetches a schema from anywhere."""

import json
from functools import lru_cache
from itertools import islice
from typing import Any

from goalq.serialization.json_codec import dumps

_MISMATCHES_SHOWN = 20
_MESSAGE_LENGTH = 300


def schema_fault(schema: Any) -> str | None:
    """Return why the schema cannot be used, as a clause, or None if it can."""
    try:
        return _fault(dumps(schema))
    except RecursionError:
        return "it refers to itself without end, or is nested too deeply"
    except (TypeError, ValueError, OverflowError) as error:
        return _shorten(str(error))


def mismatches(value: Any, schema: Any) -> list[str]:
    """Return the value's first validation errors, each with its path: `$.price: ...`."""
    from referencing.exceptions import Unresolvable

    try:
        errors = list(islice(_validator(schema).iter_errors(value), _MISMATCHES_SHOWN))
    except Unresolvable as error:
        return [f"$: the schema's reference {error.ref!r} is not inside the schema"]
    except (RecursionError, OverflowError):
        return ["$: the value is too deep or too large to check, or the schema refers to itself"]
    return [f"{error.json_path}: {_shorten(error.message)}" for error in errors]


def _validator(schema: Any) -> Any:
    from referencing import Registry

    # jsonschema's default registry downloads what it lacks; an empty one refuses.
    return _dialect(schema)(schema, registry=Registry())


def _dialect(schema: Any) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    if isinstance(schema, dict) and isinstance(schema.get("$schema"), str):
        return validator_for(schema, default=Draft202012Validator)
    return Draft202012Validator


@lru_cache(maxsize=64)
def _fault(text: str) -> str | None:
    """Cached because a large plan repeats a few schemas, and each check takes milliseconds."""
    from jsonschema import SchemaError

    schema = json.loads(text)
    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        return f"at {error.json_path}, {_shorten(error.message)}"
    if fault := _reference_fault(schema):
        return fault
    list(_validator(schema).iter_errors(None))  # A loop of references overflows here.
    return None


def _reference_fault(schema: Any) -> str | None:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    stack = [(root, Registry().resolver_with_root(root))]
    while stack:
        resource, resolver = stack.pop()
        for target in _targets(resource.contents):
            try:
                if not isinstance(resolver.lookup(target).contents, dict | bool):
                    return f"its $ref {target!r} does not point to a schema"
            except (Unresolvable, AttributeError):
                return f"its $ref {target!r} is not inside the schema, and goalq fetches none"
        # In older drafts' `dependencies`, referencing takes a list of names for a schema, and trips on it.
        parts = [part for part in resource.subresources() if isinstance(part.contents, dict)]
        stack.extend((part, resolver.in_subresource(part)) for part in parts)
    return None


def _targets(schema: Any) -> list[str]:
    if not isinstance(schema, dict):
        return []
    return [str(schema[key]) for key in ("$ref", "$dynamicRef") if key in schema]


def _shorten(message: str) -> str:
    """jsonschema starts with the whole value and ends with the cause, so the middle goes."""
    half = _MESSAGE_LENGTH // 2
    return message if len(message) <= _MESSAGE_LENGTH else f"{message[:half]} ... {message[-half:]}"
