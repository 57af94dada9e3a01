"""Chat Completions: the body of a request, and the reading of a response."""

from typing import Any

from goalq.http.exchange import TransportError
from goalq.model.backend import Completion, error_in_success, event_data, is_garbled, is_stream, json_object
from goalq.model.calls import CACHE_MARK, OWN_FIELDS, ChatMessage, ModelRequest
from goalq.model.capabilities import prompt_cache
from goalq.model.capabilities.models import Capabilities
from goalq.model.chat_completions.deltas import add_choice
from goalq.model.endpoint import Response
from goalq.model.messages import image_urls, mapping, text_of
from goalq.model.routing import Route


class ChatCompletionsBackend:
    """The protocol that nearly every provider and inference server speaks."""

    path = "chat/completions"

    def body(self, request: ModelRequest, route: Route, capabilities: Capabilities) -> dict[str, Any]:
        """Build the request's body."""
        messages = [_message(message, request) for message in request.messages]
        body: dict[str, Any] = {"model": route.model, "messages": messages}
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
        if request.schema is not None:
            body["response_format"] = {"type": capabilities.schemas}
            if capabilities.schemas == "json_schema":
                body["response_format"]["json_schema"] = {"name": "reply", "schema": request.schema}
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.max_tokens is not None and capabilities.limit_field:
            body[capabilities.limit_field] = request.max_tokens
        if capabilities.stream or request.on_content:
            body["stream"] = True
            if capabilities.stream_usage:
                body["stream_options"] = {"include_usage": True}
        body |= prompt_cache.body_fields(request, capabilities)
        return body | route.options.extra_fields(request.max_tokens if request.budgeted else None)

    def read(self, response: Response, route: Route) -> Completion:
        """Read a response, whole or streamed."""
        if is_stream(response):
            return _from_stream(response)
        body = json_object(response.text)
        choice, usage = _first_choice(body), mapping(body.get("usage"))
        if _failure(body) or not choice:
            if body.keys() & {"error", "message", "msg", "detail"} or _failure(body):
                ran = bool(choice or usage.get("prompt_tokens"))
                raise error_in_success(response, _failure(body) or body, after_output=ran)
            if "choices" not in body:
                raise TransportError(
                    "sent something other than a chat completion; check the base URL", sent=True
                )
        message = mapping(choice.get("message"))
        # Gateways in front of Claude may put its text in one choice, and its calls in the next.
        if not message.get("tool_calls") and route.options.extra_body.get("n", 1) == 1:
            for other in body["choices"][1:] if choice else ():
                calls = mapping(mapping(other).get("message")).get("tool_calls") or []
                message["tool_calls"] = [*(message.get("tool_calls") or ()), *calls]
        finish, tier = choice.get("finish_reason"), body.get("service_tier")
        return Completion(message, finish, usage, server_of(response, body), service_tier=tier)

    def read_event(self, event: dict[str, Any]) -> tuple[str, bool]:
        """Return what one chunk adds to the content, and whether it ends the reply."""
        choice = _first_choice(event)
        return text_of(mapping(choice.get("delta")).get("content")), bool(choice.get("finish_reason"))


def server_of(response: Response, body: dict[str, Any]) -> str | None:
    """Name the inference server that a response shows itself to come from."""
    if "llama.cpp" in response.headers.get("server", "") or "prompt_n" in mapping(body.get("timings")):
        return "llama.cpp"
    if body.get("system_fingerprint") == "fp_ollama":
        return "Ollama"
    if "prompt_logprobs" in body:
        return "vLLM"
    return "SGLang" if "matched_stop" in _first_choice(body) else None


def _message(message: ChatMessage, request: ModelRequest) -> ChatMessage:
    sent = {name: value for name, value in message.items() if name not in OWN_FIELDS}
    images = [{"type": "image_url", "image_url": {"url": url}} for url in image_urls(message, request)]
    if images or CACHE_MARK in message:
        sent["content"] = [{"type": "text", "text": message["content"]}, *images]
        sent["content"][-1] |= message.get(CACHE_MARK, {})
    return sent


def _first_choice(body: dict[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    return mapping(choices[0]) if isinstance(choices, list) and choices else {}


def _failure(body: dict[str, Any]) -> Any:
    return body.get("error") or _first_choice(body).get("error")


def _is_bare_error(chunk: dict[str, Any]) -> bool:
    """vLLM and DashScope stream an error's own fields, with no `error` round them."""
    return not chunk.get("choices") and bool(chunk.get("code")) and isinstance(chunk.get("message"), str)


def _from_stream(response: Response) -> Completion:
    completion = Completion()
    events = event_data(response.text)
    for chunk in map(json_object, events):
        if failure := _failure(chunk) or (_is_bare_error(chunk) and chunk):
            raise error_in_success(response, failure, after_output=bool(completion.message))
        choice = _first_choice(chunk)
        add_choice(completion.message, choice)
        # As in a whole reply, calls may be in further choices.
        for other in chunk["choices"][1:] if choice else ():
            if calls := mapping(mapping(other).get("delta")).get("tool_calls"):
                add_choice(completion.message, {"delta": {"tool_calls": calls}})
        # Gateways add a "stop" of their own after the provider's reason.
        if (reason := choice.get("finish_reason")) and not (reason == "stop" and completion.finish_reason):
            completion.finish_reason = reason
        completion.usage = mapping(chunk.get("usage") or choice.get("usage")) or completion.usage
        completion.service_tier = chunk.get("service_tier") or completion.service_tier
        completion.server = completion.server or server_of(response, chunk)
    if (completion.finish_reason is None and "[DONE]" not in events) or is_garbled(events):
        completion.finish_reason, completion.lost_output = "length", True
    return completion
