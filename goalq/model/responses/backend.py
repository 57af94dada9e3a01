"""The Responses API: the body of a request, and the reading of a response.

Nothing is stored at the provider. Reasoning items travel in goalq's own transcript instead, so a step
can resume on any worker.
"""

from typing import Any

from goalq.http.exchange import TransportError
from goalq.model.backend import Completion, error_in_success, event_data, is_stream, json_object
from goalq.model.calls import RESPONSE_ITEMS, ModelRequest
from goalq.model.capabilities import prompt_cache
from goalq.model.capabilities.models import Capabilities
from goalq.model.endpoint import Response
from goalq.model.messages import mapping, text_of
from goalq.model.responses.items import is_commentary, to_items, to_message, worth_keeping
from goalq.model.responses.stream import LAST_EVENTS, from_events
from goalq.model.routing import Route

_TEXT_EVENT = "response.output_text.delta"
# An `extra_body` that was written for Chat Completions keeps working when the model moves here.
_RENAMED = {"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens"}
_NESTED = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}


class ResponsesBackend:
    """The protocol on which OpenAI's current models reason and call tools in one turn."""

    path = "responses"

    def body(self, request: ModelRequest, route: Route, capabilities: Capabilities) -> dict[str, Any]:
        """Build the request's body."""
        items = list(to_items(request, route.model, with_reasoning=capabilities.reasoning_items))
        body: dict[str, Any] = {"model": route.model, "input": items, "store": False}
        if capabilities.reasoning_items:
            body["include"] = ["reasoning.encrypted_content"]
        # Strict mode, the default here, would make the model fill in every optional parameter.
        if request.tools:
            body["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in request.tools]
        if request.schema is not None:
            body["text"] = {"format": {"type": capabilities.schemas}}
            if capabilities.schemas == "json_schema":
                body["text"]["format"] |= {"name": "reply", "schema": request.schema, "strict": False}
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.max_tokens is not None:
            body["max_output_tokens"] = request.max_tokens
        if capabilities.stream or request.on_content:
            body["stream"] = True
        body |= prompt_cache.body_fields(request, capabilities)
        return _with_extra(body, route.options.extra_fields(request.max_tokens if request.budgeted else None))

    def read(self, response: Response, route: Route) -> Completion:
        """Read a response, whole or streamed."""
        events = map(json_object, event_data(response.text)) if is_stream(response) else None
        body = json_object(response.text) if events is None else from_events(events)
        usage, output = mapping(body.get("usage")), body.get("output")
        failed = body.get("error") or body.get("status") == "failed"
        if failed or (output is None and body.keys() & {"message", "msg", "detail"}):
            raise error_in_success(response, body.get("error") or body, after_output=bool(output or usage))
        if not isinstance(output, list):
            raise TransportError("sent something other than a response; check the base URL", sent=True)
        # The provider refuses its own nulls as input.
        items = [
            {name: value for name, value in mapping(item).items() if value is not None} for item in output
        ]
        message = to_message(items)
        if worth_keeping(items):
            message[RESPONSE_ITEMS] = {"model": route.model, "items": items}
        reason = mapping(body.get("incomplete_details")).get("reason")
        statuses = [
            body.get("status"),
            *(item.get("status") for item in items if item.get("type") != "reasoning"),
        ]
        whole = not reason and "incomplete" not in statuses and statuses[0] in (None, "completed")
        return Completion(
            message,
            "stop" if whole else "content_filter" if reason == "content_filter" else "length",
            usage,
            lost_output=not (whole or usage),
            commentary=is_commentary(items),
            service_tier=body.get("service_tier"),
        )

    def read_event(self, event: dict[str, Any]) -> tuple[str, bool]:
        """Return what one event adds to the content, and whether it ends the reply."""
        kind = str(event.get("type"))
        return text_of(event.get("delta")) if kind == _TEXT_EVENT else "", kind in LAST_EVENTS


def _with_extra(body: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    for name, value in extra.items():
        if name in _NESTED:
            name, value = _NESTED[name][0], {_NESTED[name][1]: value}
        name = _RENAMED.get(name, name)
        body[name] = mapping(body.get(name)) | value if isinstance(value, dict) else value
    return body
