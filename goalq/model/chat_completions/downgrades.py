"""What to change in a request that an endpoint refused for its form."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from goalq.model.provider_errors import ProviderError, wording

_SCHEMAS = wording(
    r"response[_ ]?(format|schema|mime)|json[_ ](schema|object|mode)",
    r"structured output|guided|grammar",
)
_THIS_SCHEMA = wording(r"invalid schema|grammar|schema conversion|\$ref|\$defs|function_declarations")
_TEMPERATURE = wording(r"temperature")
_LIMIT = wording(r"max_?(completion_|output_?|new_)?tokens")
_LIMIT_RANGE = re.compile(
    r"(?:\[\d+, ?|at most |less than or equal to `?|<= ?|between \d+ and "
    r"|maximum (?:value )?(?:of|is) |> )(\d+)"
)
_CONTEXT_SIZE = re.compile(r"maximum context length (?:is|of) (\d+)")
_PROMPT_SIZE = re.compile(r"(\d+) (?:in the messages|input tokens|tokens from the input|of text input)")
_STREAM = wording(r"(?<!up)stream|流式")
_STREAM_USAGE = wording(r"stream_options|include_usage")
_TOOLS = wording(r"\btools\b|tool[_ -](choice|use|calling|call-parser)|function[_ ](calling|declarations)")
_IDS = wording(r"tool[ _]call[ _]ids? (was|should be)")
_ROLES = wording(
    r"must alternate|system (role|message|prompt)|developer instruction|got system|successive user"
)
_EXTRA_FIELD = wording(
    r"messages.{0,80}(unsupported|not permitted|not allowed|unknown|unrecognized)",
    r"(unknown|unrecognized|additional|extra) (field|name|propert|param|input).{0,80}(messages|reasoning)",
    r"reasoning_content.{0,40}(unsupported|not (permitted|allowed|supported))",
)
_UNEXPLAINED = wording(r"^$|invalid (argument|param|request)|bad request|unprocessable|参数")
_USEFUL_OUTPUT_TOKENS = 256


@dataclass(frozen=True)
class Downgrade:
    changes: dict[str, Any]
    """Fields of `Dialect`."""
    lasting: bool = True
    """False if the refusal was about this request rather than the endpoint."""


def downgrades_for(complaint: ProviderError, body: dict[str, Any]) -> Iterator[Downgrade]:
    """Changes that might answer the complaint, the likeliest first."""
    if complaint.overflow:
        yield from _leave_room(complaint)
        return
    if complaint.says(_STREAM) or complaint.says(_STREAM_USAGE) or _UNEXPLAINED.search(complaint.message):
        yield Downgrade({"may_stream": False})
    yield from _about_parameters(complaint, body)
    yield from _about_messages(complaint)
    if _UNEXPLAINED.search(complaint.message):
        yield Downgrade({"schemas": "prompt"})
        yield Downgrade({"temperature": False})


def _leave_room(complaint: ProviderError) -> Iterator[Downgrade]:
    """vLLM counts the output limit against the context, though the prompt itself may fit."""
    context, prompt = _CONTEXT_SIZE.search(complaint.message), _PROMPT_SIZE.search(complaint.message)
    if context and prompt and (room := int(context[1]) - int(prompt[1])) >= _USEFUL_OUTPUT_TOKENS:
        yield Downgrade({"output_limit": room}, lasting=False)


def _about_parameters(complaint: ProviderError, body: dict[str, Any]) -> Iterator[Downgrade]:
    lasting = not complaint.says(_THIS_SCHEMA)
    if complaint.says(_SCHEMAS) and "response_format" in body:
        bound = body["response_format"].get("type") == "json_schema"
        yield Downgrade({"schemas": "json_object" if bound else "prompt"}, lasting)
    if complaint.says(_TEMPERATURE):
        yield Downgrade({"temperature": False})
    if complaint.says(_LIMIT):
        if (highest := _LIMIT_RANGE.search(complaint.message)) and int(highest[1]) > 0:
            yield Downgrade({"output_limit": int(highest[1])})
        yield Downgrade({"limit_field": "max_completion_tokens" if "max_tokens" in body else None})
    if complaint.says(_STREAM_USAGE):
        yield Downgrade({"stream_usage": False})
    if complaint.says(_TOOLS):
        yield Downgrade({"json_actions": True}, lasting)
    if complaint.says(_STREAM):
        yield Downgrade({"stream": True})


def _about_messages(complaint: ProviderError) -> Iterator[Downgrade]:
    if complaint.says(_IDS):
        yield Downgrade({"short_ids": True})
    if complaint.says(_EXTRA_FIELD):
        yield Downgrade({"own_fields": False})
    if complaint.says(_ROLES):
        yield Downgrade({"alternate": True})
        yield Downgrade({"json_actions": True})  # A template with two roles has none for tools.
