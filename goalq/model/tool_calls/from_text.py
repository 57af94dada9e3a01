"""Tool calls that a server left in the content because it has no parser for the model's notation."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from goalq.model.calls import ToolSchema
from goalq.model.messages import mapping
from goalq.model.tool_calls.arguments import read_json

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"
_FUNCTION = re.compile(r"\s*<function=([^>\s]+)>")
_PARAMETER = re.compile(r"<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>", re.S)
_STRING_OR_GAP = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?P<gap>(?<=\})\s*+(?=\{))""", re.S)
_NAME = re.compile(r"""["']name["']\s*:\s*["']([^"']+)""")


def wire_call(name: Any, arguments: Any) -> dict[str, Any]:
    """Return a call in the form that Chat Completions gives it."""
    return {"function": {"name": name, "arguments": arguments}}


def calls_in_text(content: str, tools: Sequence[ToolSchema]) -> tuple[str, list[dict[str, Any]]]:
    """The content without its calls, and the calls. A tag that the text merely quotes is no call."""
    offered = {tool.name: tool for tool in tools}
    if calls := _bare_calls(content, tools):
        return "", calls
    before, *blocks = content.split(_OPEN)
    quoted = before.count("`") % 2 or any(block.partition(_CLOSE)[2].strip() for block in blocks)
    calls = [call for block in blocks if (call := _tagged_call(block.partition(_CLOSE)[0], offered))]
    return (content, []) if quoted or not calls else (before.strip(), calls)


def with_untagged_calls(
    content: str, calls: list[dict[str, Any]], tools: Sequence[ToolSchema]
) -> tuple[str, list[dict[str, Any]]]:
    """Add the calls that a model wrote with no tag before its tagged ones. An echo of one is no new call."""
    if not (bare := _bare_calls(content, tools)):
        return content, calls
    named = {mapping(call.get("function")).get("name") for call in calls}
    return "", [*(call for call in bare if call["function"]["name"] not in named), *calls]


def _bare_calls(content: str, tools: Sequence[ToolSchema]) -> list[dict[str, Any]]:
    """Return the calls in content that holds nothing but JSON objects, each a call to an offered tool."""
    if not (tools and content.startswith("{")):
        return []
    try:
        listed = _STRING_OR_GAP.sub(lambda found: found[0] if found["gap"] is None else ",", content)
        values = read_json(f"[{listed}]")
    except ValueError:
        return []
    offered = {tool.name for tool in tools}
    calls = [
        wire_call(value["name"], value[key])
        for value in map(mapping, values)
        for key in ("arguments", "parameters")
        if value.keys() - {"type"} == {"name", key} and str(value["name"]) in offered
    ]
    return calls if len(calls) == len(values) else []


def _tagged_call(block: str, offered: dict[str, ToolSchema]) -> dict[str, Any] | None:
    if function := _FUNCTION.match(block):
        pairs = _PARAMETER.findall(block)
        if len(pairs) != block.count("<parameter=") or "</function>" not in block:
            return wire_call(function[1], block)
        tool = offered.get(function[1])
        shapes = mapping(tool.parameters.get("properties")) if tool else {}
        return wire_call(function[1], {name: _typed(text, mapping(shapes.get(name))) for name, text in pairs})
    with suppress(ValueError):
        value = mapping(read_json(block))
        if "name" in value:
            return wire_call(value["name"], value.get("arguments", value.get("parameters")))
    # Its arguments will not parse either, so the model is told and the text is not taken for a result.
    return wire_call(name[1], block) if (name := _NAME.search(block)) else None


def _typed(text: str, shape: dict[str, Any]) -> Any:
    if all(mapping(option).get("type") != "string" for option in shape.get("anyOf", [shape])):
        with suppress(ValueError):
            return read_json(text)
    return text
