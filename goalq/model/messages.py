"""Rewrites of a conversation for endpoints that are strict about its form. None changes its input."""

import base64
import hashlib
import json
from collections.abc import Collection
from typing import Any

from goalq.model.calls import IMAGES, OWN_FIELDS, ChatMessage, ModelRequest, images_in

_STANDARD_FIELDS = ("role", "content", "tool_calls", "tool_call_id", *OWN_FIELDS)
_STANDARD_CALL_FIELDS = ("id", "type", "function")
# The value that Google documents for a call that its model did not write.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_NOT_SHOWN = "\n[You cannot see images, so they are left out. Say so if the task depends on them.]"
_REFUSED = "\n[Left out, as too large, damaged or in a format that you cannot see: {}. Say so if it matters.]"


def with_instruction(messages: list[ChatMessage], text: str) -> list[ChatMessage]:
    """Add to the system message, since many templates take only one, at the start."""
    if messages and messages[0]["role"] == "system":
        return [messages[0] | {"content": f"{text_of(messages[0]['content'])}\n\n{text}"}, *messages[1:]]
    return [{"role": "system", "content": text}, *messages]


def without_blanks(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Fill empty assistant turns, which several providers refuse even if they wrote them."""
    return [
        message | {"content": "(empty)"}
        if message["role"] == "assistant" and not (message.get("content") or message.get("tool_calls"))
        else message
        for message in messages
    ]


def without_images(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Replace images with a note that they are missing."""
    return [
        message | {"content": message["content"] + _NOT_SHOWN, IMAGES: []} if message.get(IMAGES) else message
        for message in messages
    ]


def without_refused_images(messages: list[ChatMessage], names: Collection[str]) -> list[ChatMessage]:
    """Replace the named images with a note that they are missing."""

    def without(message: ChatMessage) -> ChatMessage:
        refused = [image["name"] for image in images_in([message]) if image["name"] in names]
        if not refused:
            return message
        kept = [image for image in message[IMAGES] if image["name"] not in names]
        return message | {"content": message["content"] + _REFUSED.format(", ".join(refused)), IMAGES: kept}

    return [without(message) for message in messages]


def with_reasoning_content(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Give each assistant turn the `reasoning_content` that DeepSeek and Kimi demand, whoever wrote it."""
    return [
        message | {"reasoning_content": message.get("reasoning_content") or " "}
        if message["role"] == "assistant"
        else message
        for message in messages
    ]


def with_thought_signatures(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Give the first call of each turn the signature that Gemini demands, whoever wrote it."""
    return [
        message | {"tool_calls": [{"extra_content": _NO_SIGNATURE} | calls[0], *calls[1:]]}
        if (calls := message.get("tool_calls"))
        else message
        for message in messages
    ]


def standard_fields_only(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Drop the fields that an endpoint added to its replies."""
    plain = [_only(message, _STANDARD_FIELDS) for message in messages]
    for message in plain:
        if message.get("tool_calls"):
            message["tool_calls"] = [_only(call, _STANDARD_CALL_FIELDS) for call in message["tool_calls"]]
    return plain


def _only(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in names}


def with_short_ids(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Replace call ids with ids of nine letters and digits, the only form that Mistral takes."""
    short = [dict(message) for message in messages]
    for message in short:
        if "tool_call_id" in message:
            message["tool_call_id"] = _short(message["tool_call_id"])
        if message.get("tool_calls"):
            message["tool_calls"] = [call | {"id": _short(call["id"])} for call in message["tool_calls"]]
    return short


def _short(call_id: str) -> str:
    return hashlib.sha256(call_id.encode()).hexdigest()[:9]


def alternating(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Turn system messages into user messages, and merge turns in a row from one side."""
    merged: list[ChatMessage] = []
    for message in messages:
        role = "user" if message["role"] == "system" else message["role"]
        if merged and merged[-1]["role"] == role != "tool":
            content = f"{text_of(merged[-1].get('content'))}\n\n{text_of(message.get('content'))}"
            merged[-1] = message | {
                "role": role,
                "content": content,
                IMAGES: images_in([merged[-1], message]),
            }
        else:
            merged.append(message | {"role": role})
    return merged


def image_urls(message: ChatMessage, request: ModelRequest) -> list[str]:
    """Return a message's images as data URLs."""
    if request.read_file is None:
        return []
    return [
        f"data:{image['content_type']};base64,{base64.b64encode(request.read_file(image['name'])).decode()}"
        for image in images_in([message])
    ]


def mapping(value: Any) -> dict[str, Any]:
    """Return the value if it is a dict, and else an empty one."""
    return value if isinstance(value, dict) else {}


def text_of(content: Any) -> str:
    """Return the text of a message's content, which may be a list of parts, some of them thinking."""
    if isinstance(content, list):
        return "".join(part if isinstance(part, str) else _part_text(mapping(part)) for part in content)
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False)


def _part_text(part: dict[str, Any]) -> str:
    return str(part.get("text") or "") if part.get("type", "text") in ("text", "output_text") else ""
