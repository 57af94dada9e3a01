"""Calls to one model, in a form that its endpoint takes. What the endpoint refuses is learned once."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from goalq.http.transport import TransportError, listener
from goalq.model.calls import ModelReply, ModelRequest
from goalq.model.chat_completions.downgrades import Downgrade, downgrades_for
from goalq.model.chat_completions.reply import read_reply
from goalq.model.chat_completions.request import Capabilities, request_body
from goalq.model.chat_completions.response import Completion, read_completion, server_of
from goalq.model.chat_completions.streaming import StreamAccumulator
from goalq.model.chat_completions.tool_support import count_leaves_out_tools, template_lacks_tools
from goalq.model.endpoint import Endpoint, Response
from goalq.model.errors import ModelError, Outage
from goalq.model.provider_errors import ProviderError, as_error, read_provider_error
from goalq.model.routing import OPENAI_URL, Route
from goalq.model.shared_cache import SharedCache

log = logging.getLogger(__name__)

# An endpoint can be upgraded, or serve another model under the same name. Learning again costs one refusal.
_REMEMBER_SECONDS = 3600
_MOST_REFUSALS = 10
_DIALECT_FIELDS = frozenset(field.name for field in fields(Capabilities))


class ChatCompletionsBackend:
    def __init__(self, route: Route, notes: SharedCache, redact: Callable[[str], str]) -> None:
        self.route = route
        self.endpoint = Endpoint(route)
        self._notes = notes
        self._redact = redact
        self._asking_template = threading.Lock()

    def dialect(self) -> Capabilities:
        field: Any = "max_completion_tokens" if self.route.base_url == OPENAI_URL else "max_tokens"
        stream = self.route.options.extra_body.get("stream") is True
        first = Capabilities(json_actions=self.route.json_actions, limit_field=field, stream=stream)
        # A newer goalq in the same fleet may have noted more than this one knows.
        return replace(first, **{name: v for name, v in self._learned().items() if name in _DIALECT_FIELDS})

    def call(self, request: ModelRequest, seconds: float) -> ModelReply:
        try:
            completion, dialect = self._negotiate(request, time.monotonic() + seconds)
        except ProviderError as complaint:
            raise self.error_for(complaint) from None
        except TransportError as error:
            raise Outage(self.describe(error), maybe_billed=error.sent) from None
        reply = read_reply(completion, request, as_actions=dialect.json_actions)
        if not (dialect.json_actions or reply.tool_calls) and self._is_blind(completion, request, reply):
            # The model answered without seeing its tools, so what it says it did is made up.
            reply = ModelReply(message={"role": "assistant", "content": ""}, usage=reply.usage)
        return reply.model_copy(update={"model": self.route.model})

    def list_models(self) -> Response:
        """Raises `ProviderError` or `TransportError`. Nothing is billed."""
        response = self.endpoint.page("models")
        if response.status >= 300:
            raise read_provider_error(response.status, response.headers, response.text)
        self._ask_template(server_of(response, {}))
        return response

    def error_for(self, complaint: ProviderError) -> ModelError:
        clean = replace(
            complaint, message=self._redact(complaint.message), labels=self._redact(complaint.labels)
        )
        return as_error(clean, self.route)

    def describe(self, error: TransportError) -> str:
        return self._redact(f"The model endpoint {self.route.address} {error}.")

    def _negotiate(self, request: ModelRequest, deadline: float) -> tuple[Completion, Capabilities]:
        """Send until the endpoint takes the form. A concession is kept only if it got past the refusal."""
        dialect = self.dialect()
        made: list[Downgrade] = []
        while True:
            body = request_body(request, self.route, dialect)
            try:
                completion = self._send(body, request, deadline)
            except ProviderError as complaint:
                if complaint.status == 429:
                    self._keep(made)
                concession = self._concession(complaint, request, dialect, body)
                if concession is None or len(made) == _MOST_REFUSALS:
                    raise
                made.append(concession)
                dialect = replace(dialect, **concession.changes)
            else:
                self._keep(made)
                return completion, dialect

    def _send(self, body: dict[str, Any], request: ModelRequest, deadline: float) -> Completion:
        if request.before_send:
            request.before_send()
        seconds = deadline - time.monotonic()
        if seconds <= 0:
            raise TransportError("was not called, because the time for the call was up", sent=False)
        listening = listener.set(StreamAccumulator(request.on_content) if request.on_content else None)
        try:
            completion = read_completion(self.endpoint.chat(body, request, seconds))
        except ProviderError as complaint:
            if complaint.bad_generation:
                return Completion()
            raise
        finally:
            listener.reset(listening)
        if (
            request.on_content
            and body.get("stream")
            and completion.finish_reason == "stop"
            and not completion.usage
        ):
            # An exact bill is worth more than an early start.
            self._learn({"may_stream": False})
        return completion

    def _concession(
        self, complaint: ProviderError, request: ModelRequest, dialect: Capabilities, body: dict[str, Any]
    ) -> Downgrade | None:
        """The first concession that changes what is sent."""
        for concession in downgrades_for(complaint, body) if complaint.about_form else ():
            if request_body(request, self.route, replace(dialect, **concession.changes)) != body:
                return concession
        return None

    def _is_blind(self, completion: Completion, request: ModelRequest, reply: ModelReply) -> bool:
        self._ask_template(completion.server)
        if not request.tools or completion.server is None:
            return False
        if count_leaves_out_tools(request, reply):
            self._learn({"json_actions": True})
        return bool(self._learned().get("json_actions"))

    def _ask_template(self, server: str | None) -> None:
        if server != "llama.cpp":
            return
        with self._asking_template:
            if "template_asked" not in self._learned():
                lesson = {"json_actions": True} if template_lacks_tools(self.endpoint) else {}
                self._learn(lesson | {"template_asked": True})

    def _keep(self, made: list[Downgrade]) -> None:
        if made and all(concession.lasting for concession in made):
            self._learn({name: value for concession in made for name, value in concession.changes.items()})

    def _learn(self, lesson: dict[str, Any]) -> None:
        if not lesson.items() <= self._learned().items():
            log.info("Learned of %s at %s: %s", self.route.model, self.route.address, lesson)
            self._notes.add(f"{self.route.id}:dialect", lesson, _REMEMBER_SECONDS)

    def _learned(self) -> dict[str, Any]:
        return self._notes.read(f"{self.route.id}:dialect")
