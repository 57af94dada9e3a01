"""What has been learned about an endpoint, shared by all workers.

Each quirk has a scope, and changes only the requests that it is true of.
"""

import hashlib
import logging
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from goalq.model.calls import ModelRequest, ToolSchema
from goalq.model.capabilities.models import Capabilities
from goalq.model.routing import Route
from goalq.model.shared_cache import SharedCache
from goalq.serialization.json_codec import dumps

log = logging.getLogger(__name__)

# An endpoint can be upgraded, or serve another model under the same name. Learning again costs one refusal.
REMEMBER_SECONDS = 3600

REQUEST = "request"
"""The scope of what is true of one request alone. It is never stored."""
MODEL = "model"
ENDPOINT = "endpoint"


def tool_scope(tool: ToolSchema) -> str:
    """The scope of the requests that offer this tool, with this very schema."""
    return f"tool {tool.name} {_digest(tool.parameters)}"


def schema_scope(request: ModelRequest) -> str:
    """The scope of the requests with the same reply schema and tools."""
    return f"schema {_digest([request.schema, [vars(tool) for tool in request.tools]])}"


def temperature_scope(request: ModelRequest) -> str:
    """The scope of the requests with the same temperature."""
    return f"temperature {request.temperature}"


@dataclass(frozen=True)
class Quirk:
    """One value of `Capabilities`, with the requests that it applies to and how it was learned."""

    model: str | None
    """None if it holds for all models at the endpoint."""
    scope: str
    name: str
    value: Any
    reason: str
    expires: float


class Quirks:
    """The quirks of one route's endpoint. They share one Redis hash, so one read serves a request."""

    def __init__(self, route: Route, cache: SharedCache) -> None:
        self._route = route
        self._cache = cache
        self._name = f"{route.endpoint_id}:quirks"

    def current(self) -> list[Quirk]:
        """Return the unexpired quirks about this model and its endpoint, the widest scopes first."""
        now = time.time()
        quirks = (Quirk(**stored) for stored in self._cache.read(self._name).values())
        own = (each for each in quirks if each.model in (None, self._route.model) and each.expires > now)
        return sorted(own, key=lambda quirk: (quirk.scope != ENDPOINT, quirk.scope != MODEL))

    def applied(self, capabilities: Capabilities, request: ModelRequest | None) -> Capabilities:
        """Return `capabilities` with the quirks that are true of `request`, or else of any request."""
        quirks, scopes = self.current(), {ENDPOINT, MODEL}
        if request and any(quirk.scope not in scopes for quirk in quirks):
            scopes |= {schema_scope(request), temperature_scope(request), *map(tool_scope, request.tools)}
        for quirk in quirks:
            if quirk.scope in scopes:
                capabilities = capabilities.changed({quirk.name: quirk.value})
        return capabilities

    def learn(self, changes: Mapping[str, Any], scope: str, reason: str) -> None:
        """Remember these values for the requests in `scope`."""
        if scope == REQUEST:
            return
        model, now = None if scope == ENDPOINT else self._route.model, time.time()
        log.info("Learned of %s at %s (%s): %s", self._route.model, self._route.address, scope, changes)
        quirks = [Quirk(model, scope, *pair, reason, now + REMEMBER_SECONDS) for pair in changes.items()]
        facts = {f"{model}|{scope}|{quirk.name}": asdict(quirk) for quirk in quirks}
        expired = [name for name, old in self._cache.read(self._name).items() if old["expires"] <= now]
        self._cache.add(self._name, facts, REMEMBER_SECONDS, remove=expired)

    def forget(self) -> None:
        """Drop all that is known of the endpoint, for every model there."""
        self._cache.delete(self._name)


def _digest(value: Any) -> str:
    return hashlib.sha256(dumps(value).encode(errors="replace")).hexdigest()[:8]
