"""Turns whatever a completion holds into a well-formed reply."""

import json
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from goalq.model.backend import Completion
from goalq.model.calls import ChatMessage, ModelReply, ModelRequest, ToolCall
from goalq.model.messages import mapping, text_of
from goalq.model.replies.usage import read_usage
from goalq.model.tool_calls import json_mode
from goalq.model.tool_calls.arguments import echoed, read_arguments
from goalq.model.tool_calls.from_text import calls_in_text, with_untagged_calls

_FILTERED = re.compile(r"content_filter|sensitive|refusal|safety|recitation|prohibited_content|blocklist")
_UNFINISHED = frozenset(
    {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
    | {"insufficient_system_resource", "error", "abort", "network_error"}
)
_CALLED = re.compile(r"tool_(call|use)|function_call")
_THINKING_OPENS = re.compile(r"<(?:think|thinking|thought)>|\[THINK\]")
_THINKING_CLOSES = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]")
_REBUILT_FIELDS = ("role", "content", "tool_calls", "function_call")


def read_reply(completion: Completion, request: ModelRequest, *, as_actions: bool) -> ModelReply:
    """Return the reply's content, calls and usage, with the message to put in the history."""
    given, finish = _storable(completion.message), str(completion.finish_reason).lower()
    cut_off = finish in _UNFINISHED
    if _FILTERED.match(finish):
        cut_off = True
        given["refusal"] = given.get("refusal") or f"the provider's content filter stopped it ({finish})"
    content, wire_calls = without_thinking(text_of(given.get("content"))), _wire_calls(given)
    if request.tools and not wire_calls:
        content, wire_calls = (json_mode.read if as_actions else calls_in_text)(content, request.tools)
    if wire_calls:
        content, wire_calls = with_untagged_calls(content, wire_calls, request.tools)
    # The model made a call, and the endpoint lost it or could not read it. What is left is no answer.
    cut_off |= bool(request.tools and not wire_calls and _CALLED.search(finish))
    calls = list(_calls(wire_calls, request.messages, cut_off=cut_off))
    message = {name: value for name, value in given.items() if name not in _REBUILT_FIELDS and _is_set(value)}
    message = {"role": "assistant", "content": content} | message
    if calls:
        message["tool_calls"] = [echo for _, echo in calls]
        message["content"] = content or ("" if given.get("content") == "" else None)
    return ModelReply(
        content="" if completion.commentary and not calls else content,
        tool_calls=[call for call, _ in calls],
        message=message,
        cut_off=cut_off,
        usage=read_usage(replace(completion, message=given), request),
    )


def without_thinking(content: str) -> str:
    """Drop the thinking at the start, whose opening tag may be in the prompt. Later tags are plain text."""
    content = content.strip()
    while closing := _THINKING_CLOSES.search(content):
        opening = _THINKING_OPENS.search(content, 0, closing.start())
        if (opening and opening.start() > 0) or _is_json(content):
            return content
        content = content[closing.end() :].strip()
        if not _THINKING_OPENS.match(content):
            return content
    return "" if _THINKING_OPENS.match(content) else content


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(text)
        return True
    return False


def _is_set(value: Any) -> bool:
    # An empty `reasoning_content` counts: DeepSeek wants the field back even then.
    return value is not None and value != []


def _storable(message: ChatMessage) -> ChatMessage:
    """Half a surrogate pair, as a reply that ends within an emoji has, cannot be written as UTF-8."""
    text = (
        json.dumps(message, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )
    return mapping(json.loads(text, parse_constant=lambda _: None))


def _wire_calls(message: ChatMessage) -> list[dict[str, Any]]:
    calls = message.get("tool_calls")
    if calls:
        return [mapping(call) for call in (calls if isinstance(calls, list) else [calls])]
    return (
        [{"function": message["function_call"]}] if mapping(message.get("function_call")).get("name") else []
    )


def _calls(
    wire_calls: list[dict[str, Any]], history: list[ChatMessage], *, cut_off: bool
) -> Iterator[tuple[ToolCall, dict[str, Any]]]:
    """Each call once, under an id new to the conversation, with its form for the history."""
    taken = {call.get("id") for message in history for call in message.get("tool_calls") or ()}
    seen = []
    for wire in wire_calls:
        function, given_id = mapping(wire.get("function")), str(wire.get("id") or "")
        name = str(function.get("name") or "").strip() or "unnamed"
        arguments, fault = read_arguments(
            function.get("arguments"), cut_off=cut_off and wire is wire_calls[-1]
        )
        if given_id and (given_id, name, arguments, fault) in seen:
            continue
        seen.append((given_id, name, arguments, fault))
        # Nine letters and digits is the one form that every provider takes.
        call_id = given_id if given_id and given_id not in taken else secrets.token_hex(5)[:9]
        taken.add(call_id)
        echo = {key: value for key, value in wire.items() if key != "index" and value is not None}
        function = {"name": name, "arguments": echoed(function.get("arguments"), arguments)}
        call = ToolCall(id=call_id, name=name, arguments=arguments, fault=fault)
        yield call, echo | {"id": call_id, "type": "function", "function": function}
