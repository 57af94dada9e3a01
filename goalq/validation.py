"""Validates a caller's fields against a pydantic model, with readable errors."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from goalq.errors import NoJsonForm
from goalq.serialization.jsonable import to_json
from goalq.suggestions import Suggester

# Python refuses to write or read an integer of more than 4,300 digits.
_LARGEST_INTEGER = 10**4000

_EXPECTED = {
    "string_type": "text",
    "list_type": "a list",
    "dict_type": "an object",
    "model_type": "an object",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
}

_NUMBERS: dict[Any, str] = {
    int: "a whole number",
    int | None: "a whole number",
    float: "a number",
    float | None: "a number",
}

# What other task queues and workflow formats call our keys, where spelling would not find them.
_SYNONYMS = {
    "after": "depends_on",
    "arguments": "args",
    "dependencies": "depends_on",
    "deps": "depends_on",
    "description": "task",
    "kwargs": "args",
    "name": "id",
    "needs": "depends_on",
    "parameters": "args",
    "params": "args",
    "prompt": "task",
    "requires": "depends_on",
    "seconds": "estimated_seconds",
    "tasks": "steps",
}


@dataclass(frozen=True)
class FieldError:
    """A validation error in one key. `problem` follows the name of its owner: "Step 'a' has ..."."""

    kind: str
    problem: str
    field: str | None
    """The field whose value is lost, or that an unknown key was probably meant to be."""


def validate_fields(
    model: type[BaseModel], given: Mapping[Any, Any]
) -> tuple[dict[str, Any], list[FieldError]]:
    """Return the valid fields as JSON, and the errors in the rest. Null means unset."""
    known = model.model_fields
    fields: dict[str, Any] = {}
    field_errors = []
    for key, value in given.items():
        if key not in known:
            field_errors.append(unknown_key(model, str(key)))
        elif isinstance(value, bool) and (number := _NUMBERS.get(known[key].annotation)):
            # pydantic would read `retries: true` as 1.
            field_errors.append(_bad_value(key, key, f"should be {number}", value))
        elif value is not None:
            try:
                fields[key] = _json_form(key, value)
            except NoJsonForm as error:
                field_errors.append(FieldError("bad_value", f"has a bad value. {error}", key))
    field_errors += _invalid(model, fields, given)
    for field_error in field_errors:
        if field_error.kind != "unknown_key" and field_error.field:
            fields.pop(field_error.field, None)
    return fields, field_errors


def unknown_key(model: type[BaseModel], key: str) -> FieldError:
    """Build the error for a key that the model lacks, with a suggestion."""
    known = model.model_fields
    meant = _SYNONYMS[key] if _SYNONYMS.get(key, "") in known else Suggester(known).closest(key)
    advice = f"Did you mean {meant!r}?" if meant else f"The keys are: {', '.join(known)}."
    return FieldError("unknown_key", f"has an unknown key {key[:80]!r}. {advice}", meant)


def describe_value(value: Any) -> str:
    """Describe a value in a few words, for a message."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, str):
        return f"the text {value[:60]!r}" + ("..." if len(value) > 60 else "")
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < _LARGEST_INTEGER):
        return f"the number {str(value)[:60]}"
    return "an object" if isinstance(value, Mapping) else f"a {type(value).__name__}"


def _json_form(key: str, value: Any) -> Any:
    if type(value) is str and value.isascii():
        return value
    converted = to_json({key: _schema_of(value) if key == "output_schema" else value})[key]
    try:
        json.dumps(converted, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise NoJsonForm(f"The text in {key} has a broken character (a lone surrogate).") from None
    return converted


def _schema_of(value: Any) -> Any:
    if not (isinstance(value, type) and issubclass(value, BaseModel)):
        return value
    from pydantic import PydanticUserError

    try:
        return value.model_json_schema()
    except PydanticUserError as error:
        raise NoJsonForm(f"{value.__name__} has no JSON schema: {error.message}") from error


def _invalid(model: type[BaseModel], fields: dict[str, Any], given: Mapping[Any, Any]) -> list[FieldError]:
    try:
        model.model_validate(fields)
    except ValidationError as error:
        # A field that had no JSON form is reported already, and is not missing.
        return [
            _field_error(details)
            for details in error.errors()
            if details["loc"][0] in fields or given.get(details["loc"][0]) is None
        ]
    return []


def _field_error(error: ErrorDetails) -> FieldError:
    field, *inner = map(str, error["loc"])
    place = ".".join([field, *inner])
    if error["type"] == "missing":
        return FieldError("missing_key", f"has no {place}.", field)
    if error["type"] == "extra_forbidden":
        return FieldError("bad_value", f"has an unknown key {inner[-1]!r} in {field}.", field)
    expected = _EXPECTED.get(error["type"])
    rule = f"should be {expected}" if expected else error["msg"].partition(" ")[2]
    return _bad_value(field, place, rule, error["input"])


def _bad_value(field: str, place: str, rule: str, value: Any) -> FieldError:
    return FieldError("bad_value", f"has a bad value: {place} {rule}, but is {describe_value(value)}.", field)
