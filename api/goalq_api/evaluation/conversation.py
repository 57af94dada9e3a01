"""A goal's requests and replies as text, for reading why it went wrong."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from goalq.serialization.json_codec import as_text
from goalq_api.evaluation.reply_cache import Exchange


def render(exchanges: Sequence[Exchange]) -> str:
    """Render each request with its reply. Messages that the request before it had are left out."""
    lines: list[str] = []
    previous: dict[str, Any] = {}
    for number, exchange in enumerate(exchanges, 1):
        source = "reused" if exchange.reused else f"HTTP {exchange.status}"
        lines.append(f"======== request {number}: {exchange.role} ({source}, {exchange.seconds:g} s)")
        lines += [*_request(exchange.request, previous), "-------- reply", _reply(exchange.reply), ""]
        previous = exchange.request
    return "\n".join(lines)


def _request(request: dict[str, Any], previous: dict[str, Any]) -> Iterator[str]:
    for name, value in request.items():
        if name != "messages" and value != previous.get(name):
            yield f"{name}: {as_text(value)}"
    for message in request.get("messages", ()):
        repeated = message in previous.get("messages", ())
        yield f"-------- {message.get('role')}" + (" (as above)" if repeated else f"\n{_message(message)}")


def _reply(body: str) -> str:
    """The message of a Chat Completions reply, streamed or not. Any other body is shown as it came."""
    try:
        if not body.startswith("data:"):
            reply = json.loads(body)
            choice = reply["choices"][0]
            return f"{_message(choice['message'])}\n[{choice['finish_reason']}] {as_text(reply.get('usage'))}"
        events = [json.loads(line[5:]) for line in body.split("\n") if line[5:].lstrip().startswith("{")]
        return "".join(_message(choice["delta"]) for event in events for choice in event["choices"])
    except (ValueError, LookupError, TypeError):
        return body


def _message(message: dict[str, Any]) -> str:
    calls = [call["function"] for call in message.get("tool_calls") or ()]
    lines = [f"call {call.get('name', '')} {as_text(call.get('arguments', ''))}" for call in calls]
    return "\n".join(filter(None, [as_text(message.get("content") or ""), *lines]))
