"""What all the requests of one process share, and the caller's part of it."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from goalq.client import Client
from goalq.errors import SetupError
from goalq.goal.defaults import read_defaults
from goalq.goal.spec import DEFAULT_TENANT
from goalq.security.allowlist import is_entry
from goalq.security.redaction import Redactor
from goalq.settings import Settings
from goalq_api.http.auth import Key, Keys, full_key, rights_for
from goalq_api.http.options import Options
from goalq_api.http.problems import HttpProblem
from goalq_api.http.quotas import OpenStreams, RequestRate
from goalq_api.http.subscriptions import Subscriptions

# Long enough for Redis to restart, and short enough that a caller hears of an outage.
RETRY_TIMEOUT_SECONDS = 3

_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="The secret of an API key.")
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


class Caller(Client):
    """The client of one request's tenant, with the key that the request came with."""

    key: Key


class Service:
    """The settings, client, keys and quotas that all requests share."""

    def __init__(self, settings: Settings) -> None:
        for entry in settings.webhook_hosts:
            if not is_entry(entry):
                raise SetupError(
                    "GOALQ_WEBHOOK_HOSTS takes hosts, such as example.com:8443 or *.example.com."
                )
        self.settings = settings
        self.defaults = read_defaults(settings)
        self.options = settings.table("http", Options)
        self.keys = Keys(settings, self.options.keys)
        self.redact = Redactor(settings)
        self.client = Caller(settings=settings)
        self.client.store = self.client.store.with_retry_timeout(RETRY_TIMEOUT_SECONDS)
        self.changes = Subscriptions(self.client.store.url)
        self.rate = RequestRate(self.options.requests_per_minute)
        self.streams = OpenStreams(self.options.max_streams)

    def admit(self, request: Request, credentials: HTTPAuthorizationCredentials | None) -> Key:
        """Return a request's key. Raises a 401 problem, or a 403 if it has no right to the route."""
        if not self.keys:
            return full_key(DEFAULT_TENANT)
        if credentials is None:
            raise HttpProblem(
                401, "unauthorized", "Send a key, in the header `Authorization: Bearer SECRET`."
            )
        if not (key := self.keys.find(credentials.credentials.encode("latin-1"))):
            raise HttpProblem(401, "unauthorized", "The key is not one of this server's.")
        needed = rights_for(request.method, request.scope["route"].path)
        if not set(needed) & set(key.can):
            raise HttpProblem(403, "forbidden", f"The key {key.name!r} has no right to {needed[0]}.")
        return key


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_service)]


async def caller(service: ServiceDep, request: Request, credentials: Credentials) -> Caller:
    """Admit a request, count it against the rate limit, and return its tenant's client."""
    request.state.key = key = service.admit(request, credentials)
    service.rate.take(key.tenant)
    client = service.client.for_tenant(key.tenant)
    client.key = key
    return client


ClientDep = Annotated[Caller, Depends(caller)]


def who(client: Caller, person: str | None) -> str:
    """Return the name to record with a decision: the key's, after the person's if they gave one."""
    return f"{person} ({client.key.name})" if person else client.key.name
