"""Calls one model in a form that its endpoint takes, and learns from what the endpoint refuses."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from goalq.http.exchange import TransportError, listener
from goalq.model.backend import Backend, Completion
from goalq.model.calls import USUAL_CAP, ModelReply, ModelRequest, images_in
from goalq.model.capabilities.adapt import adapt, uses_json_actions
from goalq.model.capabilities.downgrades import Downgrade, downgrades_for
from goalq.model.capabilities.models import Capabilities
from goalq.model.capabilities.providers import configured_capabilities, known_capabilities
from goalq.model.capabilities.quirks import ENDPOINT, MODEL, Quirks
from goalq.model.chat_completions.backend import ChatCompletionsBackend, server_of
from goalq.model.endpoint import Endpoint, Response
from goalq.model.errors import CapRefused, ContextOverflow, ModelError, NoVision, Outage, RequestRefused
from goalq.model.prices import PriceList
from goalq.model.provider_errors import ProviderError, as_error, read_provider_error
from goalq.model.replies import truncation
from goalq.model.replies.dropped_tools import count_leaves_out_tools, template_lacks_tools
from goalq.model.replies.read import read_reply
from goalq.model.replies.streaming import StreamAccumulator
from goalq.model.replies.usage import read_billing
from goalq.model.responses.backend import ResponsesBackend
from goalq.model.routing import Route
from goalq.model.shared_cache import SharedCache

log = logging.getLogger(__name__)

BACKENDS: dict[str, Backend] = {"chat": ChatCompletionsBackend(), "responses": ResponsesBackend()}

_MOST_REFUSALS = 10
_REASON_CHARACTERS = 200


@dataclass(frozen=True)
class _Attempt:
    """A request in one form."""

    capabilities: Capabilities
    request: ModelRequest
    body: dict[str, Any]


class ModelClient:
    """Sends a request, changes its form and sends it again while it is refused, and checks the reply."""

    def __init__(
        self, route: Route, cache: SharedCache, prices: PriceList, redact: Callable[[str], str]
    ) -> None:
        self.route = route
        self.endpoint = Endpoint(route)
        self.quirks = Quirks(route, cache)
        self._prices = prices
        self._redact = redact
        self._asking_server = threading.Lock()

    def capabilities(self, request: ModelRequest | None = None) -> Capabilities:
        """Return the form in which `request`, or else any request, is first sent."""
        return self._settled(self.quirks.applied(self._known, request))

    def call(self, request: ModelRequest, seconds: float) -> ModelReply:
        """Make at most one billable call within `seconds`, and price it. Raises a `ModelError`."""
        try:
            completion, attempt = self._negotiate(request, time.monotonic() + seconds)
        except ProviderError as error:
            refused = self.error_for(error)
            if error.bad_image and (
                names := [image["name"] for image in images_in(request.messages) if image["attached"]]
            ):
                refused = RequestRefused(f"{refused} Check the attached {', '.join(names)}.")
            raise refused from None
        except TransportError as error:
            raise Outage(self.describe(error), maybe_billed=error.sent) from None
        as_actions = uses_json_actions(request, attempt.capabilities)
        reply = read_reply(completion, request, as_actions=as_actions)
        billing = read_billing(completion, reports_cost=attempt.capabilities.reports_cost)
        usage = self._prices.priced(self.route, reply.usage, billing)
        if billing.service_tier not in (None, "flex", attempt.capabilities.service_tier):
            # An account's default tier shows only in replies, and budgets must reserve at its price.
            self.quirks.learn({"service_tier": billing.service_tier}, MODEL, "Its replies say so.")
        if request.budgeted and request.max_tokens:
            self._compare_with_cap(reply, request.max_tokens)
        server = self._identify(completion.server, attempt.capabilities)
        if server == "Ollama" and (
            cut := truncation.describe(attempt.request, usage, self.endpoint, self.route)
        ):
            raise ContextOverflow(cut, usage)
        if server and not (as_actions or reply.tool_calls) and self._dropped_tools(request, reply):
            # The model answered without seeing its tools, so what it says it did is made up.
            reply = ModelReply(message={"role": "assistant", "content": ""})
        return reply.model_copy(update={"model": self.route.model, "usage": usage})

    def list_models(self) -> Response:
        """Fetch the endpoint's list of models, which is free. Raises `ProviderError` or `TransportError`."""
        response = _checked(self.endpoint.page("models"))
        self._identify(server_of(response, {}), self._known)
        return response

    def error_for(self, error: ProviderError) -> ModelError:
        """Sort the endpoint's error by who must act, with secrets hidden."""
        clean = replace(error, message=self._redact(error.message), labels=self._redact(error.labels))
        return as_error(clean, self.route)

    def describe(self, error: TransportError) -> str:
        """Word a failure to get any response, with secrets hidden."""
        return self._redact(f"The model endpoint {self.route.address} {error}.")

    @cached_property
    def _known(self) -> Capabilities:
        return known_capabilities(self.route)

    def _settled(self, capabilities: Capabilities) -> Capabilities:
        fallback = {} if capabilities.serves_responses else {"api": "chat"}
        return capabilities.changed(fallback | configured_capabilities(self.route))

    def _negotiate(self, request: ModelRequest, deadline: float) -> tuple[Completion, _Attempt]:
        """Send until the endpoint takes the form. Downgrades are kept only once a request gets through."""
        attempt = self._attempt(request, self.capabilities(request))
        made: list[tuple[Downgrade, str]] = []
        while True:
            self._check_faithful(request, attempt)
            try:
                completion = self._send(attempt, deadline)
            except ProviderError as error:
                if error.status == 429:  # Under a tight limit, the accepted form would never get its turn.
                    self._keep([step for step in made if not step[0].guess])
                found = self._downgrade(error, request, attempt)
                if found is None or len(made) == _MOST_REFUSALS:
                    raise
                # Nothing was proved by a guess that is refused, or by a change that leaves the same refusal.
                made = [step for step in made if not step[0].guess and step[1] != error.message]
                made.append((found[0], error.message))
                attempt = found[1]
            else:
                self._keep(made)
                return completion, attempt

    def _attempt(self, request: ModelRequest, capabilities: Capabilities) -> _Attempt:
        adapted = adapt(request, capabilities)
        return _Attempt(
            capabilities, adapted, BACKENDS[capabilities.api].body(adapted, self.route, capabilities)
        )

    def _downgrade(
        self, error: ProviderError, request: ModelRequest, refused: _Attempt
    ) -> tuple[Downgrade, _Attempt] | None:
        """The first downgrade that changes what is sent."""
        for downgrade in downgrades_for(error, request, refused.request, refused.capabilities):
            attempt = self._attempt(request, self._settled(refused.capabilities.changed(downgrade.changes)))
            if attempt.body != refused.body:
                return downgrade, attempt
        return None

    def _check_faithful(self, request: ModelRequest, attempt: _Attempt) -> None:
        """Refuse to send a form that has lost a budget's cap, or an image that the user attached."""
        who = f"{self.route.model} at {self.route.address}"
        if request.budgeted and attempt.capabilities.limit_field is None:
            raise CapRefused(
                f"{who} takes no cap on a reply's tokens, so max_tokens and max_cost cannot be enforced. "
                "Use another model, or limit the goal with max_model_calls instead."
            )
        for image in () if attempt.capabilities.vision else images_in(request.messages):
            if image["attached"]:
                raise NoVision(f"{who} cannot see images, and {image['name']} is one. Use a model that can.")

    def _send(self, attempt: _Attempt, deadline: float) -> Completion:
        request, backend = attempt.request, BACKENDS[attempt.capabilities.api]
        if request.before_send:
            request.before_send()
        seconds = deadline - time.monotonic()
        if seconds <= 0:
            raise TransportError("was not called, because the time for the call was up", sent=False)
        accumulator = (
            StreamAccumulator(backend.read_event, request.on_content) if request.on_content else None
        )
        listening = listener.set(accumulator)
        try:
            response = _checked(self.endpoint.post(backend.path, attempt.body, request, seconds))
            completion = backend.read(response, self.route)
        except ProviderError as error:
            if error.ran_out_of_tokens or error.bad_generation:
                return Completion(
                    finish_reason="length" if error.ran_out_of_tokens else None, lost_output=True
                )
            raise
        finally:
            listener.reset(listening)
        if request.on_content and completion.finish_reason in ("stop", "tool_calls") and not completion.usage:
            # An exact bill is worth more than an early start.
            self.quirks.learn({"may_stream": False}, MODEL, "Its streams report no usage.")
        return completion

    def _compare_with_cap(self, reply: ModelReply, cap: int) -> None:
        written = reply.usage.completion_tokens
        if written > cap and not reply.usage.estimated:
            log.warning("%s wrote more tokens than its cap, so a budget may be overrun.", self.route.model)
        if reply.cut_off and not (reply.content or reply.tool_calls) and written >= USUAL_CAP:
            self.quirks.learn(
                {"thinks_long": True}, MODEL, f"It thought for {written:,} tokens, up to its cap."
            )

    def _keep(self, made: list[tuple[Downgrade, str]]) -> None:
        for downgrade, refusal in made:
            self.quirks.learn(downgrade.changes, downgrade.scope, self._redact(refusal)[:_REASON_CHARACTERS])

    def _identify(self, shown: str | None, capabilities: Capabilities) -> str | None:
        """The inference server behind the endpoint. Each is asked what it needs to be asked once an hour."""
        if shown == "llama.cpp":
            with self._asking_server:
                if self.capabilities().server != shown:
                    if template_lacks_tools(self.endpoint):
                        self.quirks.learn({"json_actions": True}, MODEL, "Its chat template has no tools.")
                    self.quirks.learn({"server": shown}, MODEL, "Its replies say so.")
        # Ollama's Responses API does not name the server. A profile's provider is not Ollama.
        if shown or capabilities.api != "responses" or self._known.api == "responses":
            return shown
        with self._asking_server:
            if self.capabilities().server is None:
                server = "other" if truncation.loaded_models(self.endpoint) is None else "Ollama"
                self.quirks.learn({"server": server}, ENDPOINT, "It was asked for /api/ps.")
        return "Ollama" if self.capabilities().server == "Ollama" else None

    def _dropped_tools(self, request: ModelRequest, reply: ModelReply) -> bool:
        if request.tools and count_leaves_out_tools(request, reply):
            self.quirks.learn({"json_actions": True}, MODEL, "It counted a prompt without its tools.")
        return bool(request.tools) and self.capabilities().json_actions


def _checked(response: Response) -> Response:
    if response.status >= 300:
        raise read_provider_error(response.status, response.headers, response.text)
    return response
