"""What FastAPI cannot work out for the OpenAPI document: the bodies that goalq reads itself."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from goalq.goal import Event
from goalq.plan import Patch
from goalq.spec import GoalSpec
from goalq_api.http import shapes
from goalq_api.http.problems import Problem, documented

_REFERENCE = "#/components/schemas/{model}"
_BODIES = (
    GoalSpec,
    Patch,
    shapes.Approval,
    shapes.Rejection,
    shapes.Answer,
    shapes.Cancellation,
    shapes.Retry,
    shapes.NewSchedule,
    shapes.NewTemplate,
    shapes.Lesson,
)


def reference(model: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def takes(model: type[BaseModel], *, required: bool = True) -> dict[str, Any]:
    """The keywords for a route that reads `model` from its body."""
    body = {"required": required, "content": {"application/json": {"schema": reference(model)}}}
    return {"openapi_extra": {"requestBody": body}, "responses": documented(409, 413, 415)}


def completed(generate: Callable[[], dict[str, Any]], *, keyed: bool) -> dict[str, Any]:
    document = generate()
    models = [*_BODIES, Event, Problem]
    _, found = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
    document["components"]["schemas"] |= found["$defs"]
    for operations in document["paths"].values():
        for operation in operations.values():
            if not keyed:
                operation.pop("security", None)
                operation["responses"].pop("401", None)
                operation["responses"]["403"] = documented(403)[403]
    return document
