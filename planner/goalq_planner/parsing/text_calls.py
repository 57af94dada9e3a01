"""Recognises a reply that holds a tool call written as text, which is no result and has not run."""

import re
from collections.abc import Container
from contextlib import suppress
from typing import Any

from goalq_planner.parsing.extract_json import BrokenJson, json_values

_BLOCK_END = re.compile(r"```\w*|<\|?/?\w*(?:tool|function|python)\w*\|?>|\[TOOL_CALLS\]|\n\s*\n|[:：]\s*\n")
_PYTHON_CALL = re.compile(r"(?:\A\[?|^\[)\s*(?:\w+\.)?([\w-]+)\(.*\)\s*\]?;?\Z", re.DOTALL | re.MULTILINE)
# The markup of chat templates, which an endpoint with no parser for it passes on as text.
_MARKED_CALL = re.compile(
    r"""(?:<function=|<(?:[\w｜|]+:?)?invoke\s+name=["']|<tool_call>\s*(?:\{\s*"name"\s*:\s*")?"""
    r"|<[|｜]tool[_▁](?:call[_▁]begin|sep)[|｜]>\s*(?:functions\.)?"
    r"|^Action:[ \t]*(?=\S+\s+Action Input:))([\w-]+)",
    re.MULTILINE,
)
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_ARGUMENT_KEYS = {"arguments", "args", "parameters", "params", "input", "action_input", "tool_input"}


def call_in_text(content: str, tools: Container[str]) -> str | None:
    """Return the tool that is called in markup, or in the last block as JSON or `[send(name="kim")]`."""
    for name in _MARKED_CALL.findall(_QUOTED.sub("", content)):
        if name in tools:
            return str(name)
    block = next((part.strip() for part in reversed(_BLOCK_END.split(content)) if part.strip()), "")
    if (call := _PYTHON_CALL.search(block[-10_000:])) and call[1] in tools:
        return call[1]
    with suppress(BrokenJson):
        for value in json_values(block)[-1:] if block.endswith(("}", "]")) else ():
            return _tool_called(value, tools)
    return None


def _tool_called(value: Any, tools: Container[str]) -> str | None:
    match value:
        case [first, *_] | {"tool_calls": [first, *_]} | {"function": dict() as first}:
            return _tool_called(first, tools)
        case dict():
            names = [value.get(key) for key in ("tool", "tool_name", "function", "action")]
            names += [value.get("name")] if _ARGUMENT_KEYS & value.keys() else []
            return next((name for name in names if isinstance(name, str) and name in tools), None)
    return None
