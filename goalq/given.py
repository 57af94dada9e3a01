"""What a caller gave, made into JSON and read into a model, with plain words for what does not fit."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, to_jsonable_python

from goalq import limits
from goalq.errors import InvalidInput, LimitExceeded
from goalq.spelling import Speller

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
class Misfit:
    """A key that does not fit. `problem` follows the name of its owner: "Step 'a' has ..."."""

    kind: str
    problem: str
    field: str | None
    """The field whose value is lost, or that an unknown key was probably meant to be."""


def fit(model: type[BaseModel], given: Mapping[Any, Any]) -> tuple[dict[str, Any], list[Misfit]]:
    """The fields that fit the model, as JSON, and all that is wrong with the rest. Null means unset."""
    known = model.model_fields
    fields: dict[str, Any] = {}
    misfits = []
    for key, value in given.items():
        if key not in known:
            misfits.append(unknown_key(model, str(key)))
        elif value is not None:
            try:
                fields[key] = json_form(_schema_of(value) if key == "output_schema" else value, key)
            except LimitExceeded:
                raise
            except InvalidInput as error:
                misfits.append(Misfit("bad_value", f"has a bad value: {error}", key))
    misfits += _invalid(model, fields, given)
    for misfit in misfits:
        if misfit.kind != "unknown_key" and misfit.field:
            fields.pop(misfit.field, None)
    return fields, misfits


def unknown_key(model: type[BaseModel], key: str) -> Misfit:
    known = model.model_fields
    meant = _SYNONYMS[key] if _SYNONYMS.get(key, "") in known else Speller(known).closest(key)
    advice = f"Did you mean {meant!r}?" if meant else f"The keys are: {', '.join(known)}."
    return Misfit("unknown_key", f"has an unknown key {key[:80]!r}. {advice}", meant)


def describe(value: Any) -> str:
    """A value in a few words, for a message."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, str):
        return f"the text {value[:60]!r}" + ("..." if len(value) > 60 else "")
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < _LARGEST_INTEGER):
        return f"the number {str(value)[:60]}"
    return "an object" if isinstance(value, Mapping) else f"a {type(value).__name__}"


def json_form(value: Any, place: str, depth: int = 1) -> Any:
    """The value as JSON holds it: a Decimal or a date as text, a model or a dataclass as an object."""
    if depth > limits.NESTING + 1:
        raise too_deep(place.partition(".")[0].partition("[")[0])
    if isinstance(value, Mapping):
        return _json_object(value, place, depth)
    if isinstance(value, list | tuple):
        return [json_form(part, f"{place}[{index}]", depth + 1) for index, part in enumerate(value)]
    if flaw := _flaw(value):
        raise InvalidInput(f"{place} is {flaw}, which has no JSON form.")
    if value is None or type(value) in (str, int, float, bool):
        return value
    try:
        converted = to_jsonable_python(value)
    except (ValueError, TypeError) as error:
        raise InvalidInput(f"{place} is {describe(value)}, which has no JSON form.") from error
    return converted if isinstance(converted, int | float) else json_form(converted, place, depth)


def too_deep(what: str) -> LimitExceeded:
    return LimitExceeded(f"{what} is nested too deeply; the limit on nesting is {limits.NESTING}.")


def _json_object(value: Mapping[Any, Any], place: str, depth: int) -> dict[str, Any]:
    made: dict[str, Any] = {}
    for key, part in value.items():
        name = json_form(key, f"a key of {place}", depth)
        if isinstance(name, bool) or not isinstance(name, str | int | float):
            raise InvalidInput(f"a key of {place} is {describe(key)}, but JSON's keys are text.")
        if str(name) in made:
            raise InvalidInput(f"{place} has two keys that are both {str(name)!r} in JSON.")
        made[str(name)] = json_form(part, f"{place}.{str(name)[:80]}", depth + 1)
    return made


def _flaw(value: Any) -> str | None:
    if isinstance(value, str):
        is_whole = value.isascii() or value.encode(errors="replace").decode() == value
        return None if is_whole else "text with a broken character (a lone surrogate)"
    if isinstance(value, float):
        return None if math.isfinite(value) else str(value)
    if isinstance(value, Decimal):
        return None if value.is_finite() else str(value)
    if isinstance(value, int):
        return None if abs(value) < _LARGEST_INTEGER else "a number of over 4,000 digits"
    if isinstance(value, bytes | bytearray):
        return "binary data"
    return "an iterator" if isinstance(value, Iterator) else None


def _schema_of(value: Any) -> Any:
    if not (isinstance(value, type) and issubclass(value, BaseModel)):
        return value
    from pydantic import PydanticUserError

    try:
        return value.model_json_schema()
    except PydanticUserError as error:
        raise InvalidInput(f"{value.__name__} has no JSON schema: {error.message}") from error


def _invalid(model: type[BaseModel], fields: dict[str, Any], given: Mapping[Any, Any]) -> list[Misfit]:
    try:
        model.model_validate(fields)
    except ValidationError as error:
        # A field that had no JSON form is reported already, and is not missing.
        return [
            _misfit(details)
            for details in error.errors()
            if details["loc"][0] in fields or given.get(details["loc"][0]) is None
        ]
    return []


def _misfit(error: ErrorDetails) -> Misfit:
    field, *inner = map(str, error["loc"])
    place = ".".join([field, *inner])
    if error["type"] == "missing":
        return Misfit("missing_key", f"has no {place}.", field)
    if error["type"] == "extra_forbidden":
        return Misfit("bad_value", f"has an unknown key {inner[-1]!r} in {field}.", field)
    expected = _EXPECTED.get(error["type"])
    rule = f"should be {expected}" if expected else error["msg"].partition(" ")[2]
    return Misfit("bad_value", f"has a bad value: {place} {rule}, but is {describe(error['input'])}.", field)
