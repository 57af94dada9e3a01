"""The JSON schemas of the bodies. The same ones are published and enforced, so the two cannot differ."""

from functools import cache
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import ValidationError
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from goalq.errors import InvalidInput
from goalq.goal.spec import GoalSpec
from goalq.plan import Patch, Step
from goalq.plan.parse import ID_LIST_KEYS
from goalq.validation import describe_value
from goalq_api.http import models

Schema = dict[str, Any]

REFERENCE = "#/components/schemas/{model}"
_BODIES: tuple[type[BaseModel], ...] = (
    GoalSpec,
    Patch,
    models.Approval,
    models.Rejection,
    models.Answer,
    models.NewMessage,
    models.Cancellation,
    models.Resumption,
    models.Retry,
    models.NewSchedule,
    models.NewBatch,
    models.BatchRetry,
    models.Attributed,
    models.NewTemplate,
    models.NewLesson,
    models.NewSignal,
)
_ID = {"type": ["string", "number"]}
_FILE = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "base64": {"type": ["string", "null"]},
        "text": {"type": ["string", "null"]},
        "read_options": {"anyOf": [{"$ref": REFERENCE.format(model="ReadOptions")}, {"type": "null"}]},
    },
    "required": ["name"],
}
_IDS = {"type": ["array", "string", "number"], "items": _ID}


def reference(model: type[BaseModel]) -> Schema:
    """Return a `$ref` to a model's schema."""
    return {"$ref": REFERENCE.format(model=model.__name__)}


@cache
def schemas() -> dict[str, Schema]:
    """The models' own schemas, with the freedoms that goalq's readers add."""
    _, found = models_json_schema([(model, "validation") for model in _BODIES], ref_template=REFERENCE)
    named: dict[str, Schema] = found["$defs"]
    for goal in (named["GoalSpec"], named["NewSchedule"], named["NewBatch"]):
        del goal["required"]
        goal["properties"]["files"]["items"] = _FILE
        goal["anyOf"] = [{"required": [field]} for field in ("goal", "plan", "template")]
        goal["properties"]["plan"]["anyOf"].insert(1, {"type": "array", "items": reference(Step)})
    del named["Attachment"], named["NewSchedule"]["properties"]["files"]
    del named["NewBatch"]["properties"]["files"], named["NewSchedule"]["properties"]["secrets"]
    for schema in (named["Step"], named["Patch"]):
        for field in ID_LIST_KEYS.intersection(schema["properties"]):
            schema["properties"][field] |= _IDS
    named["Step"]["properties"]["id"] |= _ID
    # Its offset may be left out, which the format `date-time` forbids.
    named["NewSchedule"]["properties"]["at"]["anyOf"][0].pop("format")
    # A plan that declares `params` is a template of the goal's own.
    named["Plan"]["properties"] |= {
        "name": {"type": "string"},
        "description": {"type": "string"},
        "params": {"type": ["object", "array"]},
    }
    for name in ("Plan", "Step", *(model.__name__ for model in _BODIES)):
        _allow_null(named[name])
    return named


def _allow_null(schema: Schema) -> None:
    """Null means unset, since many languages cannot leave a field out."""
    for name, field in schema["properties"].items():
        if name in schema.get("required", ()):
            continue
        if "$ref" in field:
            field["anyOf"] = [{"$ref": field.pop("$ref")}, {"type": "null"}]
        elif kinds := field.get("type"):
            field["type"] = [*([kinds] if isinstance(kinds, str) else kinds), "null"]
            if "enum" in field:
                field["enum"].append(None)


@cache
def _validator(model: type[BaseModel]) -> Draft202012Validator:
    return Draft202012Validator({**reference(model), "components": {"schemas": schemas()}})


def check_types(model: type[BaseModel], data: Any) -> None:
    """Check a body's JSON types, since the plan readers, made for YAML too, would read `false` as text."""
    if error := next(_validator(model).iter_errors(data), None):
        error = _deepest(error)
        place = ".".join(map(str, error.absolute_path)) or "the body"
        raise InvalidInput(
            f"The request has a bad value: {place} cannot be {describe_value(error.instance)}. "
            "See /openapi.json."
        )


def _deepest(error: ValidationError) -> ValidationError:
    return max(map(_deepest, error.context), key=lambda each: len(each.absolute_path), default=error)
