"""What to change in a request that an endpoint refused for its form, and for which other requests too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from goalq.model.calls import ModelRequest, ToolSchema, images_in
from goalq.model.capabilities.models import Capabilities
from goalq.model.capabilities.quirks import (
    ENDPOINT,
    MODEL,
    REQUEST,
    schema_scope,
    temperature_scope,
    tool_scope,
)
from goalq.model.provider_errors import ProviderError, wording

_UNSUPPORTED = wording(
    r"not (be )?(support|permitted|allowed|available|enabled|implemented)|n't support|unsupported",
    r"(unknown|unrecognized|unexpected) (field|param|variant|name|request arg|keyword arg)|deprecated",
    r"unavailable|requires --|must be one of|support tool use|不支持",
)
_OUT_OF_RANGE = wording(
    r"range|between|less than|at most|too (large|high)|exceed|above|maximum|<=|> ?\d|范围"
)

_SCHEMAS = wording(
    r"response[_ ]?(format|schema|mime)|json[_ ](schema|object|mode)|text\.format",
    r"structured output|guided|grammar",
)
_THIS_SCHEMA = wording(r"invalid schema|grammar|schema conversion|\$ref|\$defs|\bproperties\b|keyword")
_TOO_COMPLEX = wording(
    r"too many states|too much branching|(schema|grammar).{0,40}(too (complex|large|deep)|nesting)"
)
_CACHE_MARKS = wording(r"cache_control|prompt_cache|prompt caching")
_IMAGE = wording(r"\bimage|mime|图片|图像")
_MOST_SINGLE_IMAGES = 6
_TEMPERATURE = wording(r"temperature")
_STREAM = wording(r"(?<!up)stream|流式")
_STREAM_USAGE = wording(r"stream_options|include_usage")

_LIMIT = wording(r"max_?(completion_|output_?|new_)?tokens")
_HIGHEST_LIMIT = re.compile(
    r"(?:\[\d+, ?|at most |less than or equal to `?|<= ?|between \d+ and "
    r"|maximum (?:value )?(?:of|is) |> )(\d+)"
)
_CONTEXT_SIZE = re.compile(r"(?:maximum context length (?:is|of) |max_model_len=(?:\w+=)?)(\d+)")
_PROMPT_SIZE = re.compile(
    r"(at least )?\b(\d+) (?:in the messages|input tokens|tokens from the input|of text input)"
)
_USEFUL_OUTPUT_TOKENS = 256

_TOOLS = wording(
    r"\btools\b|tool[_ -](choice|use|calling|call-parser)|function[_ ](calling|declarations)",
)
_TOOL_SCHEMA = wording(
    r"schema for (function|tool)|invalid_function_parameters",
    r"(tools|function_declarations)\W+\d+\S*(parameters|input_schema)",
)
_TOOL_INDEX = re.compile(r"(?:tools|function_declarations)[\[.](\d+)")
_TOO_MANY_TOOLS = wording(
    r"tools\W+array too long\D+(\d+)",
    r"tools\W+maximum number of items is (\d+)",
    r"(?:at most|maximum of|more than) (\d+) (?:tools|function)",
)

_IDS = wording(r"tool[ _]call[ _]ids? (was|should be)|(call_id|\.id)\W+string too long")
_ROLES = wording(
    r"must alternate|system (role|message|prompt)|developer instruction|got system|successive user"
)
_EXTRA_FIELD = wording(
    r"messages.{0,80}(unsupported|not permitted|not allowed|unknown|unrecognized)",
    r"(unknown|unrecognized|additional|extra) (field|name|propert|param|input).{0,80}(messages|reasoning)",
    r"reasoning_content.{0,40}(unsupported|not (permitted|allowed|supported))",
)
_NO_REASONING_CONTENT = wording(r"reasoning_content.{0,60}(passed back|missing)|missing\W+reasoning_content")
_NO_THOUGHT_SIGNATURE = wording(r"missing a\W+thought_signature")
_REASONING_ITEMS = wording(r"encrypted[ _]content|items are not persisted|type 'reasoning'|'reasoning' item")
_UNEXPLAINED = wording(r"^$|invalid (argument|param|request)|bad request|unprocessable|参数")


@dataclass(frozen=True)
class Downgrade:
    """A change to `Capabilities` that may get a refused request accepted."""

    changes: dict[str, Any]
    scope: str = MODEL
    """The requests that it is remembered for, if it works."""
    guess: bool = False
    """True if the refusal did not name what it objects to."""


def downgrades_for(
    error: ProviderError, request: ModelRequest, sent: ModelRequest, capabilities: Capabilities
) -> Iterator[Downgrade]:
    """Yield the changes that might answer the error, the likeliest first. `sent` is the adapted request."""
    if capabilities.api == "responses" and error.no_such_route:
        yield Downgrade({"serves_responses": False}, ENDPOINT)
    if error.bad_image or error.status == 413:
        yield from _about_an_image(request, capabilities)
    if not error.about_form or error.bad_image:
        return
    if error.overflow:
        yield from _leave_room(error, sent)
    elif error.refuses_images:
        yield Downgrade({"vision": False})
    elif error.says(_TOOL_SCHEMA):
        yield from _about_a_tool(error, request)
    elif error.says(_TOO_COMPLEX):
        yield Downgrade(_weaker_schemas(capabilities), schema_scope(request))
        yield Downgrade({"untyped_tools": [tool.name for tool in request.tools]}, schema_scope(request))
    else:
        if error.says(_CACHE_MARKS):
            yield Downgrade({"cache_mark": None})
        if error.says(_IMAGE):
            yield from _about_an_image(request, capabilities)
        yield from _about_the_protocol(error)
        yield from _about_parameters(error, request, capabilities)
        yield from _about_the_cap(error, sent, capabilities)
        yield from _about_tools(error)
        yield from _about_messages(error)
        yield from _guesses(error, request, capabilities)


def _about_an_image(request: ModelRequest, capabilities: Capabilities) -> Iterator[Downgrade]:
    """Few errors say which image, so each of the tools' is left out in turn, newest first, and then all."""
    names = [image["name"] for image in images_in(request.messages) if not image["attached"]]
    trials = list(dict.fromkeys([(), *((name,) for name in names[::-1][:_MOST_SINGLE_IMAGES]), tuple(names)]))
    for trial in trials[trials.index(tuple(capabilities.refused_images)) + 1 :]:
        yield Downgrade({"refused_images": trial}, REQUEST)


def _weaker_schemas(capabilities: Capabilities) -> dict[str, Any]:
    return {"schemas": "json_object" if capabilities.schemas == "json_schema" else "prompt"}


def _leave_room(error: ProviderError, sent: ModelRequest) -> Iterator[Downgrade]:
    """vLLM counts the cap against the context, though the prompt itself may fit."""
    context, prompt = _CONTEXT_SIZE.search(error.message), _PROMPT_SIZE.search(error.message)
    if context is None or sent.max_tokens is None:
        return
    tokens_left = int(context[1]) - (int(prompt[2]) if prompt else 0)
    if prompt and not prompt[1]:
        if tokens_left >= _USEFUL_OUTPUT_TOKENS:
            yield Downgrade({"output_limit": tokens_left}, REQUEST)
    elif _USEFUL_OUTPUT_TOKENS <= tokens_left <= sent.max_tokens:
        # "At least N" is worked back from the cap, and says only that less room is left than the cap.
        # Without a cap the server stops at the context's end, which is therefore within it.
        yield Downgrade({"fills_context": True}, REQUEST)


def _about_the_protocol(error: ProviderError) -> Iterator[Downgrade]:
    if error.wants_responses:
        yield Downgrade({"api": "responses"})
    if error.says(_STREAM) or error.says(_STREAM_USAGE):
        yield Downgrade({"may_stream": False})
    if error.says(_STREAM_USAGE):
        yield Downgrade({"stream_usage": False})


def _about_parameters(
    error: ProviderError, request: ModelRequest, capabilities: Capabilities
) -> Iterator[Downgrade]:
    if error.says(_SCHEMAS):
        scope = MODEL if error.says(_UNSUPPORTED) else schema_scope(request)
        yield Downgrade(_weaker_schemas(capabilities), REQUEST if error.says(_THIS_SCHEMA) else scope)
    if error.says(_TEMPERATURE):
        any_value = error.says(_UNSUPPORTED) and not error.says(_OUT_OF_RANGE)
        yield Downgrade({"temperature": False}, MODEL if any_value else temperature_scope(request))
    if error.says(_STREAM):
        yield Downgrade({"stream": True})


def _about_the_cap(
    error: ProviderError, sent: ModelRequest, capabilities: Capabilities
) -> Iterator[Downgrade]:
    if sent.max_tokens is None or not error.says(_LIMIT):
        return
    if (highest := _HIGHEST_LIMIT.search(error.message)) and int(highest[1]) > 0:
        yield Downgrade({"output_limit": int(highest[1])})
    elif error.says(_OUT_OF_RANGE):
        if sent.max_tokens // 2 >= _USEFUL_OUTPUT_TOKENS:
            yield Downgrade({"output_limit": sent.max_tokens // 2})
    elif capabilities.limit_field == "max_tokens" and capabilities.api == "chat":
        yield Downgrade({"limit_field": "max_completion_tokens"})
    elif error.says(_UNSUPPORTED):
        yield Downgrade({"limit_field": None})


def _about_a_tool(error: ProviderError, request: ModelRequest) -> Iterator[Downgrade]:
    yield Downgrade({"portable_tools": True})  # It changes only schemas that would be refused as well.
    if tool := _named_tool(error, request.tools):
        yield Downgrade({"untyped_tools": [tool.name]}, tool_scope(tool))
    yield Downgrade({"json_actions": True}, schema_scope(request))


def _named_tool(error: ProviderError, tools: tuple[ToolSchema, ...]) -> ToolSchema | None:
    # Gemini's path is tools[0].function_declarations[N], so the last index counts.
    indexes = _TOOL_INDEX.findall(f"{error.message.partition(': ')[0]} {error.labels}")
    if indexes and int(indexes[-1]) < len(tools):
        return tools[int(indexes[-1])]
    return next((tool for tool in tools if f"function '{tool.name}'" in error.message), None)


def _about_tools(error: ProviderError) -> Iterator[Downgrade]:
    if most := _TOO_MANY_TOOLS.search(error.message):
        yield Downgrade({"max_tools": int(next(filter(None, most.groups())))})
    elif error.says(_TOOLS):
        any_tools = error.says(_UNSUPPORTED) and not error.says(_TOOL_INDEX)
        yield Downgrade({"json_actions": True}, MODEL if any_tools else REQUEST)


def _about_messages(error: ProviderError) -> Iterator[Downgrade]:
    if error.says(_NO_REASONING_CONTENT):
        yield Downgrade({"needs_reasoning_content": True})
    if error.says(_NO_THOUGHT_SIGNATURE):
        yield Downgrade({"needs_thought_signature": True})
    if error.says(_REASONING_ITEMS):
        yield Downgrade({"reasoning_items": False}, MODEL if error.says(_UNSUPPORTED) else REQUEST)
    if error.says(_IDS):
        yield Downgrade({"short_ids": True})
    if error.says(_EXTRA_FIELD):
        yield Downgrade({"own_fields": False})
    if error.says(_ROLES):
        yield Downgrade({"alternate": True})
        yield Downgrade({"json_actions": True})  # A template with two roles has none for tools.


def _guesses(error: ProviderError, request: ModelRequest, capabilities: Capabilities) -> Iterator[Downgrade]:
    if _UNEXPLAINED.search(error.message):
        yield Downgrade({"may_stream": False}, guess=True)
        yield Downgrade({"schemas": "prompt"}, schema_scope(request), guess=True)
        yield Downgrade({"temperature": False}, temperature_scope(request), guess=True)
        yield Downgrade({"portable_tools": True}, guess=True)
        yield from _about_an_image(request, capabilities)
    # A gateway that takes no marks, or no lists of parts, can word that in any way.
    yield Downgrade({"cache_mark": None}, guess=True)
