"""The form in which an endpoint takes requests, and the request's body in that form."""

from dataclasses import dataclass
from typing import Any, Literal

from goalq.model import messages as conversions
from goalq.model.calls import Message, ModelRequest
from goalq.model.messages import text_of
from goalq.model.routing import Route
from goalq.model.tool_calls import json_mode
from goalq.serialization.json_codec import dumps


@dataclass(frozen=True)
class Capabilities:
    """The defaults are the standard form. Each other value answers a refusal."""

    schemas: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    temperature: bool = True
    limit_field: Literal["max_tokens", "max_completion_tokens"] | None = "max_tokens"
    output_limit: int | None = None
    stream: bool = False
    may_stream: bool = True
    """Whether a request that would like a stream gets one."""
    stream_usage: bool = True
    json_actions: bool = False
    own_fields: bool = True
    """Whether a reply's non-standard fields may be sent back."""
    short_ids: bool = False
    alternate: bool = False


def request_body(request: ModelRequest, route: Route, dialect: Capabilities) -> dict[str, Any]:
    # The instructions for actions already describe their schema.
    described = dialect.json_actions and bool(request.tools)
    if dialect.json_actions:
        request = json_mode.rewrite(request)
    response_format = _response_format(request, dialect)
    enforced = response_format is not None and response_format["type"] == "json_schema"
    messages = request.messages if described or enforced else _with_schema(request)
    body: dict[str, Any] = {"model": route.model, "messages": _in_dialect(messages, dialect)}
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    if response_format:
        body["response_format"] = response_format
    if request.temperature is not None and dialect.temperature:
        body["temperature"] = request.temperature
    limits = [limit for limit in (request.max_tokens, dialect.output_limit) if limit is not None]
    if request.max_tokens is not None and dialect.limit_field:
        body[dialect.limit_field] = min(limits)
    if dialect.stream or (request.on_content and dialect.may_stream):
        body |= {"stream": True} | (
            {"stream_options": {"include_usage": True}} if dialect.stream_usage else {}
        )
    return body | route.options.extra_body


def _response_format(request: ModelRequest, dialect: Capabilities) -> dict[str, Any] | None:
    # A server that binds the output to a schema leaves the model no way to call a tool.
    if request.schema is None or request.tools:
        return None
    if dialect.schemas == "json_schema":
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    if dialect.schemas == "json_object" and request.schema.get("type") == "object":
        return {"type": "json_object"}
    return None


def _with_schema(request: ModelRequest) -> list[Message]:
    if request.schema is None:
        return request.messages
    schema = dumps(request.schema)
    shown = any(schema in text_of(message.get("content")) for message in request.messages)
    # `json_object` is refused unless the prompt has the word.
    instruction = "Give your final reply as JSON" + ("." if shown else f" that fits this schema: {schema}")
    return conversions.with_instruction(request.messages, instruction)


def _in_dialect(messages: list[Message], dialect: Capabilities) -> list[Message]:
    messages = conversions.without_blanks(messages)
    if not dialect.own_fields:
        messages = conversions.standard_fields_only(messages)
    if dialect.short_ids:
        messages = conversions.with_short_ids(messages)
    return conversions.alternating(messages) if dialect.alternate else messages
