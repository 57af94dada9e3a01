"""What FastAPI cannot work out for the OpenAPI document."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from goalq.goal import Event
from goalq_api.http.dependencies import Service
from goalq_api.http.problems import Problem, documented
from goalq_api.http.request_schemas import REFERENCE, reference, schemas


def takes(model: type[BaseModel], *, required: bool = True) -> dict[str, Any]:
    """The keywords for a route that reads `model` from its body."""
    body = {"required": required, "content": {"application/json": {"schema": reference(model)}}}
    return {"openapi_extra": {"requestBody": body}, "responses": documented(409, 413, 415)}


def completed(generate: Callable[[], dict[str, Any]], service: Service) -> dict[str, Any]:
    """The document for this server, which may have no keys."""
    document = generate()
    _, found = models_json_schema([(Event, "validation"), (Problem, "validation")], ref_template=REFERENCE)
    document["components"]["schemas"] |= found["$defs"] | schemas()
    for path, operations in document["paths"].items():
        for operation in operations.values():
            if not service.keys or (path == "/metrics" and not service.options.metrics_need_key):
                operation.pop("security", None)
                operation["responses"].pop("401", None)
            if not service.keys:
                operation["responses"]["403"] = documented(403)[403]
    return document
