"""The routes. Everything under /v1 comes from `tenant_router`, so none can be added without a key."""

from fastapi import APIRouter, Depends
from starlette.convertors import PathConvertor, register_url_convertor

from goalq_api.http.dependencies import caller
from goalq_api.http.problems import documented


class _AnyText(PathConvertor):
    """Slashes and line breaks too, since a step or an artifact can have any name."""

    regex = "(?s:.+)"


register_url_convertor("text", _AnyText())


def tenant_router(tag: str) -> APIRouter:
    """Return a router under /v1 whose routes all need a key."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        dependencies=[Depends(caller)],
        responses=documented(401, 404, 422, 429, 503),
    )
