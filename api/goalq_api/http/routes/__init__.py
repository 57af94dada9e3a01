"""The routes. Everything under /v1 comes from `tenant_router`, so none can be added without a key."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.convertors import PathConvertor, register_url_convertor

from goalq.batch import Batch
from goalq.goal import Goal
from goalq_api.http.dependencies import caller
from goalq_api.http.problems import documented


class _AnyText(PathConvertor):
    """Slashes and line breaks too, since a step or an artifact can have any name."""

    regex = "(?s:.+)"


register_url_convertor("text", _AnyText())


class _Route(APIRoute):
    """Tells a key that cannot `read` only the id and status of a goal or batch that it acts on."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            response = await handler(request)
            if self.response_model in (Goal, Batch) and "read" not in request.state.key.can:
                whole = json.loads(bytes(response.body))
                response.body = json.dumps({"id": whole["id"], "status": whole["status"]}).encode()
                response.headers["Content-Length"] = str(len(response.body))
            return response

        return handle


def tenant_router(tag: str) -> APIRouter:
    """Return a router under /v1 whose routes all need a key."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_Route,
        dependencies=[Depends(caller)],
        responses=documented(401, 403, 404, 422, 429, 503),
    )
