"""Routes for health checks, metrics and the server's version."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from goalq.errors import GoalqError
from goalq.store.monitoring import health
from goalq.store.store import Store
from goalq_api.http.bodies import PRIVATE, reply
from goalq_api.http.dependencies import ClientDep, Credentials, ServiceDep
from goalq_api.http.metrics import Metrics
from goalq_api.http.models import Health, Info
from goalq_api.http.problems import HttpProblem, documented

router = APIRouter(tags=["server"])

HEALTH_SECONDS = 0.5


@router.get("/v1/info", response_model=Info, responses=documented(401, 429))
async def get_info(service: ServiceDep, client: ClientDep, request: Request) -> Response:
    """Read the version, the key's name, tenant, rights and roles, and Flower's URL."""
    key, flower = client.key, service.settings.flower_url
    about: dict[str, Any] = {
        "key": key.name,
        "tenant": key.tenant,
        "can": key.can,
        "roles": key.roles if service.keys else None,
    }
    return reply(Info(version=request.app.version, flower_url=flower, **about))


@router.get("/healthz", response_model=Health, responses=documented(503))
def get_health(service: ServiceDep) -> Response:
    """Check that Redis answers and can take goals. It says nothing of workers."""
    store = service.client.store.with_retry_timeout(HEALTH_SECONDS)
    if error := health.problem(store):
        raise _unavailable(store, error)
    return reply(Health())


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(401, 403, 503))
def get_metrics(service: ServiceDep, request: Request, credentials: Credentials) -> Response:
    """Read Prometheus metrics for all workers together."""
    if service.options.metrics_need_key:
        service.admit(request, credentials)
    try:
        return Response(
            generate_latest(Metrics(service)), headers=PRIVATE, media_type=CONTENT_TYPE_PLAIN_0_0_4
        )
    except GoalqError as error:
        raise _unavailable(service.client.store, error) from None


def _unavailable(store: Store, error: GoalqError) -> HttpProblem:
    # Anyone may ask, so Redis's address is left out.
    return HttpProblem(503, error.code, health.without_address(store, error), retry_after=2)
