"""The entry point of all model calls: routing, fallback, rate limits and prices."""

import threading
from dataclasses import dataclass, replace

from redis import Redis

from goalq.goal import Usage
from goalq.http.exchange import TransportError
from goalq.model import tokens
from goalq.model.cache_warmup import first_call_ahead
from goalq.model.calls import ModelReply, ModelRequest, Quote
from goalq.model.capabilities.models import Capabilities
from goalq.model.client import ModelClient
from goalq.model.errors import AccountProblem, ModelError, NoModel, Outage, RequestRefused, Throttled
from goalq.model.prices import MILLION, Billing, PriceList, most_expensive
from goalq.model.provider_errors import ProviderError
from goalq.model.routing import Route, Routes
from goalq.model.shared_cache import SharedCache
from goalq.rate_limit.limiter import RateLimited, RateLimiter
from goalq.security.redaction import Redactor
from goalq.settings import Settings

_DOWN_SECONDS = 30
_USUAL_OUTPUT_TOKENS = 1024


@dataclass(frozen=True)
class _LimitedModel:
    client: ModelClient
    limiter: RateLimiter


class Gateway:
    """Calls the model that serves a request's role. It is thread-safe, and a process needs only one.

    With `redis`, a client that returns bytes, rate limits and what is learned hold across all workers.
    """

    def __init__(self, settings: Settings, redis: Redis | None = None) -> None:
        self.routes = Routes(settings)
        self._settings = settings
        self._redis = redis
        self._redact = Redactor(settings)
        self._cache = SharedCache(redis)
        self._prices = PriceList(self._cache)
        self._models: dict[str, _LimitedModel] = {}
        self._lock = threading.Lock()

    def complete(self, request: ModelRequest) -> ModelReply:
        """Make at most one billable call. Raises a `ModelError`, or what `before_send` raises."""
        route = self._route(request)
        if route.fallback is None:
            return self._call(route, request)
        if self._cache.read(f"{route.id}:down").get("down"):
            return self._call_fallback(route, request)
        try:
            return self._call(route, request)
        except Outage as outage:
            self._note_down(route, True)
            if outage.maybe_billed:
                raise
        return self._call_fallback(route, request)

    def quote(self, request: ModelRequest) -> Quote:
        """Return an upper estimate of the request's size and prices, which covers the fallback model too."""
        size = tokens.prompt_tokens(request)
        model = request.model or self.routes.model_for(request.role)
        models = filter(None, (model, self.routes.to(model).fallback)) if model else ()
        routes = [self.routes.to(name) for name in models]
        known = [Capabilities() if each.setup_error else self.caller(each).capabilities() for each in routes]
        prices = most_expensive(
            [
                self._prices.highest(route, size, of.service_tier)
                for route, of in zip(routes, known, strict=True)
            ]
        )
        thinks_long = any(capabilities.thinks_long for capabilities in known)
        if prices is None:
            return Quote(size, None, None, None, thinks_long)
        return Quote(size, prices.input / MILLION, prices.output / MILLION, prices.currency, thinks_long)

    def priced(self, model: str, usage: Usage) -> Usage:
        """Return `usage` with its cost at the model's prices, if those are known."""
        return self._prices.priced(self.routes.to(model), usage, Billing())

    def missing(self) -> str | None:
        """A sentence that names the settings without which no goal can be run, or None."""
        if not (self.routes.model_for("step") and self.routes.model_for("planner")):
            return self._no_model()
        return next(filter(None, (route.setup_error for route in self.routes.in_use())), None)

    def reachable(self) -> str | None:
        """A sentence if an endpoint cannot be reached or refuses its key, or None. Nothing is billed."""
        if missing := self.missing():
            return missing
        distinct = {(route.base_url, route.api_key): route for route in reversed(self.routes.in_use())}
        return next(filter(None, map(self._trouble_with, distinct.values())), None)

    def warm(self) -> None:
        """Load now what the first call would have to. A worker can do this in a thread while it starts."""
        for route in self.routes.in_use():
            if route.setup_error is None:
                self.caller(route).endpoint.load()
                self._prices.highest(route, 0)

    def caller(self, route: Route) -> ModelClient:
        """Return the client of one route, which bypasses rate limits and the fallback."""
        return self._limited(route).client

    def close(self) -> None:
        """Close the idle connections of all models."""
        for model in list(self._models.values()):
            model.client.endpoint.close()

    def _route(self, request: ModelRequest) -> Route:
        model = request.model or self.routes.model_for(request.role)
        if model is None:
            raise NoModel(self._no_model())
        return self.routes.to(model)

    def _no_model(self) -> str:
        if self._settings.api_key or self._settings.base_url:
            return "No model is set: set GOALQ_MODEL."
        return (
            "No model is set up: set GOALQ_MODEL and OPENAI_API_KEY, or OPENAI_BASE_URL for a local endpoint."
        )

    def _limited(self, route: Route) -> _LimitedModel:
        if route.setup_error:
            raise NoModel(route.setup_error)
        with self._lock:
            if route.model not in self._models:
                limiter = RateLimiter(
                    route.model, route.options.limits, self._redis, self._settings.lease_seconds, key=route.id
                )
                self._models[route.model] = _LimitedModel(
                    ModelClient(route, self._cache, self._prices, self._redact), limiter
                )
            return self._models[route.model]

    def _call(self, route: Route, request: ModelRequest) -> ModelReply:
        model = self._limited(route)
        pays_for_writes = model.client.capabilities().cache_mark is not None
        with first_call_ahead(self._redis if pays_for_writes else None, route, request):
            return self._call_within_limits(model, route, self._with_defaults(request, route))

    def _call_within_limits(self, model: _LimitedModel, route: Route, request: ModelRequest) -> ModelReply:
        # Before the permit: calls that were spaced out would otherwise leave together once the SDK is in.
        model.client.endpoint.load()
        reserved = _reservation(request, route)
        try:
            permit = model.limiter.admit(reserved, request.on_wait)
        except RateLimited as limited:
            raise Throttled(str(limited), limited.seconds) from None
        used, answered = 0, False
        try:
            reply = model.client.call(request, self._seconds_for(request))
            used, answered = reply.usage.prompt_tokens + reply.usage.completion_tokens, True
        except Throttled as refusal:
            raise Throttled(str(refusal), model.limiter.cool_down(permit, refusal.seconds)) from None
        except ModelError as error:
            used = reserved if error.maybe_billed or error.usage else 0
            raise
        finally:
            model.limiter.release(permit, used, answered=answered)
        return reply

    def _call_fallback(self, route: Route, request: ModelRequest) -> ModelReply:
        try:
            return self._call(self.routes.to(route.fallback or route.model), request)
        except (Outage, AccountProblem, RequestRefused, NoModel) as error:
            # The first model may well be back before anyone fixes the second.
            self._note_down(route, False)
            raise Outage(
                f"{route.model} is down, and its fallback failed: {error}", maybe_billed=error.maybe_billed
            ) from None

    def _note_down(self, route: Route, down: bool) -> None:
        self._cache.add(f"{route.id}:down", {"down": down}, _DOWN_SECONDS)

    def _with_defaults(self, request: ModelRequest, route: Route) -> ModelRequest:
        temperature = request.temperature
        if temperature is None:
            temperature = self.routes.role(request.role).temperature
        if temperature is None:
            temperature = route.options.temperature
        limits = [
            limit for limit in (request.max_tokens, route.options.max_output_tokens) if limit is not None
        ]
        return replace(request, temperature=temperature, max_tokens=min(limits, default=None))

    def _seconds_for(self, request: ModelRequest) -> float:
        longest = self._settings.model_timeout_seconds
        return longest if request.timeout is None else min(request.timeout, longest)

    def _trouble_with(self, route: Route) -> str | None:
        trouble = self._ping(route)
        if isinstance(trouble, Outage) and route.fallback and not self._ping(self.routes.to(route.fallback)):
            return None
        return str(trouble) if trouble else None

    def _ping(self, route: Route) -> ModelError | None:
        if route.setup_error:
            return NoModel(route.setup_error)
        caller = self.caller(route)
        try:
            caller.list_models()
        except TransportError as error:
            # An endpoint that takes the connection is there, however it treats a list that it need not have.
            return None if error.sent else Outage(f"{caller.describe(error)} Check OPENAI_BASE_URL.")
        except ProviderError as error:
            # A key may be allowed to chat but not to list models, which OpenAI words as a missing scope.
            if error.bad_key and "scope" not in error.message and caller.capabilities().checks_key_on_listing:
                return caller.error_for(error)
        return None


def _reservation(request: ModelRequest, route: Route) -> int:
    if not route.options.limits.counts_tokens:
        return 0
    return tokens.prompt_tokens(request) + (request.max_tokens or _USUAL_OUTPUT_TOKENS)
