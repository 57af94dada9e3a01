"""Rewrites a request into a form that the model takes, before a backend gives it a body."""

from dataclasses import replace

from goalq.model import messages as conversions
from goalq.model.calls import ChatMessage, ModelRequest, ToolSchema
from goalq.model.capabilities import prompt_cache, tool_schemas
from goalq.model.capabilities.models import Capabilities
from goalq.model.messages import text_of
from goalq.model.tool_calls import json_mode
from goalq.serialization.json_codec import dumps


def uses_json_actions(request: ModelRequest, capabilities: Capabilities) -> bool:
    """Whether this request's tools go in the prompt."""
    too_many = capabilities.max_tools is not None and len(request.tools) > capabilities.max_tools
    return capabilities.json_actions or too_many


def adapt(request: ModelRequest, capabilities: Capabilities) -> ModelRequest:
    """Return the request with only what is to be sent: a `schema` that is left is one to enforce."""
    # The instructions for actions already describe their schema.
    actions = uses_json_actions(request, capabilities) and bool(request.tools)
    if uses_json_actions(request, capabilities):
        request = json_mode.rewrite(request)
    enforced = _can_enforce(request, capabilities)
    described = actions or (enforced and capabilities.schemas == "json_schema")
    messages = _messages(request.messages if described else _with_schema(request), capabilities)
    return replace(
        request,
        messages=prompt_cache.marked(messages, capabilities, goes_on=actions or bool(request.tools)),
        tools=tuple(_tool(tool, capabilities) for tool in request.tools),
        schema=request.schema if enforced else None,
        temperature=request.temperature if capabilities.temperature else None,
        max_tokens=_cap(request, capabilities),
        # Half of a JSON action is nothing that a listener could use.
        on_content=request.on_content if capabilities.may_stream and not actions else None,
    )


def _can_enforce(request: ModelRequest, capabilities: Capabilities) -> bool:
    # A server that binds the output to a schema leaves the model no way to call a tool.
    if request.schema is None or request.tools or capabilities.schemas == "prompt":
        return False
    return capabilities.schemas == "json_schema" or request.schema.get("type") == "object"


def _with_schema(request: ModelRequest) -> list[ChatMessage]:
    if request.schema is None:
        return request.messages
    schema = dumps(request.schema)
    shown = any(schema in text_of(message.get("content")) for message in request.messages)
    # `json_object` is refused unless the prompt has the word.
    instruction = "Give your final reply as JSON" + ("." if shown else f" that fits this schema: {schema}")
    return conversions.with_instruction(request.messages, instruction)


def _messages(messages: list[ChatMessage], capabilities: Capabilities) -> list[ChatMessage]:
    conversions_wanted = {
        conversions.without_blanks: True,
        conversions.without_images: not capabilities.vision,
        conversions.standard_fields_only: not capabilities.own_fields,
        conversions.with_reasoning_content: capabilities.needs_reasoning_content,
        conversions.with_thought_signatures: capabilities.needs_thought_signature,
        conversions.with_short_ids: capabilities.short_ids,
        conversions.alternating: capabilities.alternate,
    }
    messages = conversions.without_refused_images(messages, capabilities.refused_images)
    for convert, wanted in conversions_wanted.items():
        messages = convert(messages) if wanted else messages
    return messages


def _tool(tool: ToolSchema, capabilities: Capabilities) -> ToolSchema:
    if tool.name in capabilities.untyped_tools:
        return tool_schemas.untyped(tool)
    return tool_schemas.portable(tool) if capabilities.portable_tools else tool_schemas.with_items(tool)


def _cap(request: ModelRequest, capabilities: Capabilities) -> int | None:
    if request.max_tokens is None or capabilities.limit_field is None or capabilities.fills_context:
        return None
    return min(request.max_tokens, capabilities.output_limit or request.max_tokens)
