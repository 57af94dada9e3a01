"""Routes for a tenant's daily totals."""

from fastapi import Request, Response

from goalq.errors import InvalidInput
from goalq.usage import Overview, UsageTotals
from goalq_api.http.bodies import reply
from goalq_api.http.dependencies import ClientDep
from goalq_api.http.routes import tenant_router

router = tenant_router("usage")


@router.get("/usage", response_model=UsageTotals)
def get_usage(
    client: ClientDep, request: Request, by: str = "day", since: str = "", until: str = ""
) -> Response:
    """Total usage and outcomes by `day`, `model`, `template` or `metadata.NAME`."""
    _takes_only(request, "by", "since", "until")
    return reply(client.usage(by, since=since or None, until=until or None))


@router.get("/overview", response_model=Overview)
def get_overview(client: ClientDep, request: Request, since: str = "", until: str = "") -> Response:
    """Sum up 30 days, or another period: outcomes, cost, causes, failing tools and dearest metadata."""
    _takes_only(request, "since", "until")
    return reply(client.overview(since=since or None, until=until or None))


def _takes_only(request: Request, *names: str) -> None:
    """To ignore a filter would show everyone's totals as if they were one customer's."""
    if unknown := sorted(request.query_params.keys() - set(names)):
        raise InvalidInput(f"There is no parameter {unknown[0][:50]!r}. Use {', '.join(names)}.")
