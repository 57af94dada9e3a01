"""A script's requests and replies in the form of the Responses API."""

import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from goalq.serialization.json_codec import dumps

Item = dict[str, Any]


def as_messages(items: Iterable[Item]) -> list[dict[str, Any]]:
    """Return a request's input as Chat Completions messages, so that one script serves both protocols."""
    messages: list[dict[str, Any]] = []
    for item in items:
        if item.get("type") == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": item["call_id"], "type": "function", "function": function}
            messages[-1].setdefault("tool_calls", []).append(call)
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif "role" in item:
            messages.append({"role": item["role"], "content": _content(item["content"])})
    return messages


def _content(content: str | list[Item]) -> str | list[Item]:
    if isinstance(content, str):
        return content
    text = "".join(part.get("text", "") for part in content)
    urls = [part["image_url"] for part in content if "image_url" in part]
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"type": "text", "text": text}, *images] if images else text


def whole(request: dict[str, Any], message: dict[str, Any], usage: dict[str, int]) -> dict[str, Any]:
    """Return the response that holds an assistant message, after a reasoning item if one is asked for."""
    output: list[Item] = []
    if "reasoning.encrypted_content" in request.get("include", ()):
        output.append({"type": "reasoning", "id": _id("rs"), "summary": [], "encrypted_content": _id("enc")})
    if message["content"] is not None:
        part = {"type": "output_text", "text": message["content"], "annotations": []}
        said = {"type": "message", "id": _id("msg"), "role": "assistant", "content": [part]}
        output.append(said | {"status": "completed"})
    for call in message.get("tool_calls", ()):
        output.append({"type": "function_call", "id": _id("fc"), "call_id": call["id"], **call["function"]})
    return {
        "id": _id("resp"),
        "object": "response",
        "created_at": 0,
        "model": request.get("model"),
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage["prompt_tokens"],
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": usage["completion_tokens"],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage["total_tokens"],
        },
    }


def text_event(piece: str) -> str:
    """Return the event that adds to a streamed reply's text."""
    return _event("response.output_text.delta", delta=piece, output_index=0, content_index=0)


def last_events(response: dict[str, Any]) -> Iterator[str]:
    """Yield the events that end a stream."""
    for index, item in enumerate(response["output"]):
        yield _event("response.output_item.done", output_index=index, item=item)
    yield _event("response.completed", response=response)


def _event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {dumps({'type': kind, **fields})}\n\n"


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"
