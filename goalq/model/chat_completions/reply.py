"""From whatever a completion holds to a reply that the rest of goalq can trust."""

import json
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from goalq.goal import Usage
from goalq.model import tokens
from goalq.model.calls import Message, ModelReply, ModelRequest, ToolCall
from goalq.model.chat_completions.response import Completion
from goalq.model.messages import mapping, text_of
from goalq.model.tool_calls import json_mode
from goalq.model.tool_calls.arguments import echoed, read_arguments
from goalq.model.tool_calls.from_text import calls_in_text
from goalq.serialization.json_codec import dumps

_UNFINISHED = frozenset(
    {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
    | {"content_filter", "sensitive", "insufficient_system_resource", "error", "abort"}
)
_THINKING_OPENS = re.compile(r"<(?:think|thinking|thought)>|\[THINK\]")
_THINKING_CLOSES = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]")
_REBUILT_FIELDS = ("role", "content", "tool_calls", "function_call")


def read_reply(completion: Completion, request: ModelRequest, *, as_actions: bool) -> ModelReply:
    given = _storable(completion.message)
    cut_off = str(completion.finish_reason).lower() in _UNFINISHED
    content, wire_calls = without_thinking(text_of(given.get("content"))), _wire_calls(given)
    if request.tools and not wire_calls:
        content, wire_calls = (json_mode.read if as_actions else calls_in_text)(content, request.tools)
    calls = list(_calls(wire_calls, request.messages, cut_off=cut_off))
    message = {name: value for name, value in given.items() if name not in _REBUILT_FIELDS and _is_set(value)}
    message = {"role": "assistant", "content": content} | message
    if calls:
        message["tool_calls"] = [echo for _, echo in calls]
        message["content"] = content or ("" if given.get("content") == "" else None)
    return ModelReply(
        content=content,
        tool_calls=[call for call, _ in calls],
        message=message,
        cut_off=cut_off,
        usage=_usage(completion.usage, request, given),
    )


def without_thinking(content: str) -> str:
    """Thinking comes first, and its opening tag may be in the prompt. Tags further on are the text's own."""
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


def _storable(message: Message) -> Message:
    """Half a surrogate pair, as a reply that ends within an emoji has, cannot be written as UTF-8."""
    text = (
        json.dumps(message, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )
    return mapping(json.loads(text, parse_constant=lambda _: None))


def _wire_calls(message: Message) -> list[dict[str, Any]]:
    calls = message.get("tool_calls")
    if calls:
        return [mapping(call) for call in (calls if isinstance(calls, list) else [calls])]
    return (
        [{"function": message["function_call"]}] if mapping(message.get("function_call")).get("name") else []
    )


def _calls(
    wire_calls: list[dict[str, Any]], history: list[Message], *, cut_off: bool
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


def _usage(reported: dict[str, Any], request: ModelRequest, message: Message) -> Usage:
    prompt = _count(reported, "prompt_tokens", "input_tokens")
    completion = _count(reported, "completion_tokens", "output_tokens")
    if prompt:  # Gemini bills thinking, yet counts it only in the total.
        completion = max(completion, _count(reported, "total_tokens") - prompt)
    output = [value for name, value in message.items() if value and name != "role"]
    uncounted = bool(output) and not completion
    cached = _count(mapping(reported.get("prompt_tokens_details")), "cached_tokens")
    return Usage(
        model_calls=1,
        prompt_tokens=prompt or tokens.prompt_tokens(request),
        completion_tokens=tokens.most_tokens(dumps(output)) if uncounted else completion,
        cached_tokens=min(prompt, cached or _count(reported, "prompt_cache_hit_tokens", "cached_tokens")),
        estimated=not prompt or uncounted,
    )


def _count(usage: dict[str, Any], *names: str) -> int:
    for name in names:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            return max(0, int(usage[name]))
    return 0
