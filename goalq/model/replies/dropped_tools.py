"""Notices a server that silently dropped a request's tools."""

import json
from contextlib import suppress

from goalq.http.exchange import TransportError
from goalq.model.calls import ModelReply, ModelRequest, ToolSchema
from goalq.model.endpoint import Endpoint
from goalq.model.messages import mapping, text_of
from goalq.model.tokens import fewest_tokens


def template_lacks_tools(endpoint: Endpoint) -> bool:
    """Ask llama.cpp whether its chat template has a place for tools."""
    with suppress(TransportError, ValueError):
        properties = mapping(json.loads(endpoint.page("../props").text))
        return mapping(properties.get("chat_template_caps")).get("supports_tools") is False
    return False


def count_leaves_out_tools(request: ModelRequest, reply: ModelReply) -> bool:
    """Whether the prompt was counted large enough for the messages, yet too small for the tools as well.

    That is proof only from an inference server, which counts the prompt that it rendered. Proxies and
    mocks often count the messages alone while their tools work, or report a constant.
    """
    messages = sum(fewest_tokens(text_of(message.get("content"))) for message in request.messages)
    tools = sum(fewest_tokens(_prose(tool)) for tool in request.tools)
    return not reply.usage.estimated and messages <= reply.usage.prompt_tokens < messages + tools


def _prose(tool: ToolSchema) -> str:
    """What every template shows of a tool, whatever its notation."""
    shapes = mapping(tool.parameters.get("properties"))
    parameters = (
        f"{name} {mapping(s).get('type', '')} {mapping(s).get('description', '')}"
        for name, s in shapes.items()
    )
    return " ".join([tool.name, tool.description, *parameters])
