"""Builds the FastAPI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI

from goalq.settings import Settings, load_settings
from goalq_api.http import openapi, problems
from goalq_api.http.dependencies import Service
from goalq_api.http.early_replies import DiscardUnreadBody
from goalq_api.http.loopback import LoopbackOnly
from goalq_api.http.routes import (
    batches,
    control,
    conversations,
    events,
    experience,
    goals,
    history,
    monitoring,
    schedules,
    signals,
    templates,
    usage,
)
from goalq_api.web.routes import router as page

ROUTERS = [
    module.router
    for module in (
        history,
        goals,
        events,
        control,
        conversations,
        signals,
        batches,
        schedules,
        templates,
        experience,
        usage,
        monitoring,
    )
]


def create_app(settings: Settings | None = None) -> FastAPI:
    """Return the ASGI app of the API and the web page. Redis need not be up yet.

    Raises SetupError for bad keys or a bad `[http]` table.
    """
    service = Service(settings or load_settings())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.client:
            async with service.changes.listening():
                yield

    app = FastAPI(
        title="goalq",
        summary="A task queue for goals.",
        version=version("goalq"),
        lifespan=lifespan,
        # Both viewers load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for router in (*ROUTERS, page):
        app.include_router(router)
    problems.install(app, service.redact)
    if not service.keys:
        app.add_middleware(LoopbackOnly)
    app.add_middleware(DiscardUnreadBody)
    app.openapi = cache(partial(openapi.completed, app.openapi, service))  # type: ignore[method-assign]
    return app
