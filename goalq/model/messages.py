"""Rewrites of a conversation for endpoints that are strict about its form. None changes its input."""

import hashlib
import json
from typing import Any

from goalq.model.calls import Message

_STANDARD_FIELDS = ("role", "content", "tool_calls", "tool_call_id")
_STANDARD_CALL_FIELDS = ("id", "type", "function")


def with_instruction(messages: list[Message], text: str) -> list[Message]:
    """Add to the system message, since many templates take only one, at the start."""
    if messages and messages[0]["role"] == "system":
        return [messages[0] | {"content": f"{text_of(messages[0]['content'])}\n\n{text}"}, *messages[1:]]
    return [{"role": "system", "content": text}, *messages]


def without_blanks(messages: list[Message]) -> list[Message]:
    """Several providers refuse a turn with nothing in it, even one that they wrote."""
    return [
        message | {"content": "(empty)"}
        if message["role"] == "assistant" and not (message.get("content") or message.get("tool_calls"))
        else message
        for message in messages
    ]


def standard_fields_only(messages: list[Message]) -> list[Message]:
    plain = [_only(message, _STANDARD_FIELDS) for message in messages]
    for message in plain:
        if message.get("tool_calls"):
            message["tool_calls"] = [_only(call, _STANDARD_CALL_FIELDS) for call in message["tool_calls"]]
    return plain


def _only(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in names}


def with_short_ids(messages: list[Message]) -> list[Message]:
    """Mistral takes only ids of nine letters and digits."""
    short = [dict(message) for message in messages]
    for message in short:
        if "tool_call_id" in message:
            message["tool_call_id"] = _short(message["tool_call_id"])
        if message.get("tool_calls"):
            message["tool_calls"] = [call | {"id": _short(call["id"])} for call in message["tool_calls"]]
    return short


def _short(call_id: str) -> str:
    return hashlib.sha256(call_id.encode()).hexdigest()[:9]


def alternating(messages: list[Message]) -> list[Message]:
    """No system role, and no two turns in a row from one side."""
    merged: list[Message] = []
    for message in messages:
        role = "user" if message["role"] == "system" else message["role"]
        if merged and merged[-1]["role"] == role != "tool":
            content = f"{text_of(merged[-1].get('content'))}\n\n{text_of(message.get('content'))}"
            merged[-1] = message | {"role": role, "content": content}
        else:
            merged.append(message | {"role": role})
    return merged


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text_of(content: Any) -> str:
    """Content is text or a list of parts, of which some may be thinking."""
    if isinstance(content, list):
        return "".join(part if isinstance(part, str) else _part_text(mapping(part)) for part in content)
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False)


def _part_text(part: dict[str, Any]) -> str:
    return str(part.get("text") or "") if part.get("type", "text") in ("text", "output_text") else ""
