"""Converts between a transcript's messages and the items of the Responses API."""

from collections.abc import Iterator
from typing import Any

from goalq.model.calls import CACHE_MARK, RESPONSE_ITEMS, ChatMessage, ModelRequest
from goalq.model.messages import image_urls, mapping, text_of

Item = dict[str, Any]


def to_items(request: ModelRequest, model: str, *, with_reasoning: bool) -> Iterator[Item]:
    """Yield the request's messages as input items."""
    for message in request.messages:
        content = text_of(message.get("content"))
        if message["role"] == "tool":
            yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
        elif message["role"] == "assistant":
            yield from (with_reasoning and _original_items(message, model)) or _rebuilt_items(message)
        else:
            urls = image_urls(message, request)
            parts: list[Item] = [{"type": "input_text", "text": content}]
            parts += [{"type": "input_image", "image_url": url, "detail": "auto"} for url in urls]
            parts[-1] |= message.get(CACHE_MARK, {})
            yield _message(message["role"], parts if urls or CACHE_MARK in message else content)


def is_commentary(items: list[Item]) -> bool:
    """Whether all their text only says what the model is about to do."""
    return {item.get("phase") for item in items if item.get("type") == "message"} == {"commentary"}


def to_message(items: list[Item]) -> ChatMessage:
    """Return a response's output items as an assistant message."""
    said = [item for item in items if item.get("type") == "message"]
    # Commentary, such as "I'll look that up", is no part of an answer that follows it.
    final = [item for item in said if item.get("phase") != "commentary"] or said
    parts = [
        mapping(part) for item in said if isinstance(item.get("content"), list) for part in item["content"]
    ]
    calls = [
        {
            "id": item.get("call_id"),
            "function": {"name": item.get("name"), "arguments": item.get("arguments")},
        }
        for item in items
        if item.get("type") == "function_call"
    ]
    return {
        "content": "\n\n".join(filter(None, dict.fromkeys(text_of(item.get("content")) for item in final))),
        "refusal": "".join(text_of(part.get("refusal")) for part in parts) or None,
        "tool_calls": calls,
    }


def worth_keeping(items: list[Item]) -> bool:
    """Whether the items hold something that a message does not, and the provider would take them back.

    Nothing is stored at the provider, so it refuses a reasoning item that is only an id. It also
    refuses one that nothing follows, as in a reply that was cut off.
    """
    reasoning = [item for item in items if item.get("type") == "reasoning"]
    if not all(item.get("encrypted_content") or item.get("content") for item in reasoning):
        return False
    return items[-1] is not reasoning[-1] if reasoning else any(item.get("phase") for item in items)


def _original_items(message: ChatMessage, model: str) -> list[Item]:
    """The items as the model wrote them, unless another model is asked or the message has been edited."""
    kept = mapping(message.get(RESPONSE_ITEMS))
    if kept.get("model") == model and _rebuilt_items(to_message(kept["items"])) == _rebuilt_items(message):
        return list(kept["items"])
    return []


def _rebuilt_items(message: ChatMessage) -> list[Item]:
    """Items without ids, since the provider wants the reasoning that came before an item it knows."""
    content = text_of(message.get("content")).strip()
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls") or ()
    ]
    return [_message("assistant", content), *calls] if content else calls


def _message(role: str, content: str | list[Item]) -> Item:
    return {"type": "message", "role": role, "content": content}  # llama.cpp requires the type.
