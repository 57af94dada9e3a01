"""JSON in and out. FastAPI's own reading has no limits, and would lose the spelling of a numeric id."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request, Response
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from goalq import limits
from goalq.errors import InvalidInput, LimitExceeded
from goalq.plan.json_loader import read_json
from goalq.plan.scalars import ParseError, resolve_scalars
from goalq.serialization.json_codec import dumps
from goalq.serialization.model_dump import json_form
from goalq.validation import describe_value, validate_fields
from goalq_api.http.problems import HttpProblem
from goalq_api.http.request_schemas import check_types

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

SUBJECT = "The request"
PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


async def json_bytes(request: Request) -> bytes:
    """Read a JSON body, and refuse it as soon as it is known to be too large."""
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
    except ClientDisconnect:
        raise InvalidInput(f"{SUBJECT} was cut short.") from None
    # A form on any site can send the other common types, with no CORS preflight.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if body and media_type != "application/json":
        raise HttpProblem(415, "unsupported_media_type", "Send JSON, with `Content-Type: application/json`.")
    return bytes(body)


def _check_size(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        raise HttpProblem(413, LimitExceeded.code, f"{SUBJECT} is too large; the limit on a request is 5 MB.")


class Body:
    """A request's JSON. An absent body is an empty object."""

    def __init__(self, raw: Annotated[bytes, Depends(json_bytes)]) -> None:
        self._spelled = _read(raw)

    def __contains__(self, field: str) -> bool:
        return field in self._spelled

    def parsed(self, model: type[BaseModel], parse: Callable[[dict[str, Any]], T]) -> T:
        """Read the body with `parse`, then check it against `model`'s schema. `parse` gives better errors."""
        # Under a key that is not a plan's, no number or boolean is turned into text.
        plain = resolve_scalars({"body": self._spelled})["body"]
        if not isinstance(plain, dict):
            raise InvalidInput(f"{SUBJECT} should be an object, but is {describe_value(plain)}.")
        result = parse(resolve_scalars(self._spelled))
        check_types(model, plain)
        return result

    def read_as(self, model: type[Model]) -> Model:
        """Validate the body as `model`. Raises InvalidInput."""
        return self.parsed(model, partial(_fitted, model))


Data = Annotated[Body, Depends(Body)]


def _read(body: bytes) -> Any:
    try:
        data = read_json(body.decode("utf-8-sig")) if body else {}
    except UnicodeDecodeError:
        raise InvalidInput(f"{SUBJECT} is not UTF-8 text.") from None
    except ParseError as error:
        raise InvalidInput(error.sentence(SUBJECT)) from None
    except RecursionError:
        raise LimitExceeded(
            f"{SUBJECT} is nested too deeply; the limit on nesting is {limits.NESTING}."
        ) from None
    limits.check_value(data, SUBJECT)
    return data


def _fitted(model: type[Model], fields: dict[str, Any]) -> Model:
    fitting, field_errors = validate_fields(model, fields)
    if field_errors:
        raise InvalidInput("\n".join(f"{SUBJECT} {field_error.problem}" for field_error in field_errors))
    return model(**fitting)


def reply(value: BaseModel, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Return a model as a JSON response."""
    text = dumps(json_form(value))
    return Response(text, status, {**PRIVATE, **(headers or {})}, "application/json")
