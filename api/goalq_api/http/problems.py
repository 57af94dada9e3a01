"""Errors, as RFC 9457's `application/problem+json`."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.routing import Match

from goalq import errors
from goalq.serialization.json_codec import dumps

MEDIA_TYPE = "application/problem+json"
# Enough to act on, while a plan of 5,000 bad steps still gets a short reply.
MOST_FAULTS = 100

# The first class that matches: its status, and the seconds after which to try again.
_STATUSES: dict[type[errors.GoalqError], tuple[int, int | None]] = {
    errors.InvalidInput: (422, None),
    errors.NotFound: (404, None),
    errors.Conflict: (409, None),
    errors.QueueFull: (429, 5),
    errors.StoreFull: (503, 30),
    errors.SetupError: (503, 2),
    errors.GoalqError: (500, None),
}
_MEANINGS = {
    401: "The key is missing or wrong.",
    403: "The key lacks a right or role. A server without keys refuses other machines and sites.",
    404: "The tenant has no such thing.",
    409: "The goal's state does not allow it.",
    413: "The body is larger than 5 MB.",
    415: "The body is not sent as application/json.",
    422: "The request is not valid.",
    429: "The tenant is past a limit. See Retry-After.",
    503: "Redis is unreachable or full. See Retry-After.",
}


class Problem(BaseModel):
    """The body of an error.

    `detail` is for people, `code` is stable, and `faults` lists a plan's validation errors.
    """

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str
    faults: list[errors.Fault] | None = None


class HttpProblem(Exception):
    """An error that only HTTP has."""

    def __init__(self, status: int, code: str, detail: str, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.status, self.code, self.detail, self.retry_after = status, code, detail, retry_after

    def response(self, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
        """Return the error as an HTTP response."""
        title = HTTPStatus(self.status).phrase
        problem = Problem(title=title, status=self.status, detail=self.detail, code=self.code)
        headers = {"X-Content-Type-Options": "nosniff", **(headers or {})}
        if self.retry_after:
            headers["Retry-After"] = str(self.retry_after)
        if self.status == 401:
            headers["WWW-Authenticate"] = "Bearer"
        return Response(dumps(problem.model_dump(exclude_none=True) | more), self.status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI responses for these error statuses."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def install(app: FastAPI, redact: Callable[[str], str]) -> None:
    """Make the app reply to every error with a `Problem`."""

    async def respond(request: Request, error: Exception) -> Response:
        return _response(request, error, redact)

    for kind in (HttpProblem, errors.GoalqError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, respond)


def _response(request: Request, error: Exception, redact: Callable[[str], str]) -> Response:
    match error:
        case HttpProblem():
            return error.response()
        case errors.InvalidPlan():
            return _invalid_plan(error)
        case errors.GoalqError():
            status, wait = next(found for kind, found in _STATUSES.items() if isinstance(error, kind))
            # Only our own failures can hold a secret. Hiding one in a caller's echoed text would confirm it.
            return HttpProblem(
                status, error.code, redact(str(error)) if status >= 500 else str(error), wait
            ).response()
        case RequestValidationError():
            faults = (
                f"The parameter {fault['loc'][-1]} is not valid: {fault['msg']}." for fault in error.errors()
            )
            return HttpProblem(422, errors.InvalidInput.code, " ".join(faults)).response()
        case HTTPException(status_code=405):
            allowed = ", ".join(_allowed_methods(request))
            return HttpProblem(405, "method_not_allowed", f"This route takes {allowed}.").response(
                {"Allow": allowed}
            )
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            detail = f"There is no route {request.method} {request.scope['path'][:200]}. See /openapi.json."
            return HttpProblem(error.status_code, code, detail).response(error.headers)
    return HttpProblem(
        500, "internal_error", "goalq met an error of its own. Its log has the cause."
    ).response()


def _allowed_methods(request: Request) -> list[str]:
    """Starlette names only those of the first route that has the path."""
    return [
        method
        for method in ("DELETE", "GET", "PATCH", "POST", "PUT")
        if any(
            route.matches({**request.scope, "method": method})[0] is Match.FULL
            for route in request.app.routes
        )
    ]


def _invalid_plan(error: errors.InvalidPlan) -> Response:
    shown, left_out = error.faults[:MOST_FAULTS], len(error.faults) - MOST_FAULTS
    detail = str(errors.InvalidPlan(shown)) + (
        f"\nThere are {left_out:,} more faults." if left_out > 0 else ""
    )
    return HttpProblem(422, error.code, detail).response(faults=[vars(fault) for fault in shown])
