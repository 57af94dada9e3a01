"""Comparing a prompt with its recording, apart from what depends on the timing of parallel steps."""

import re
from typing import Any

from goalq.model.calls import ChatMessage
from goalq.model.prompt import Prompt
from goalq.serialization.json_codec import as_text, dumps

_PROGRESS = re.compile(r"^Progress: \d+ of \d+ steps completed\.\n*", re.MULTILINE)
# A replay runs one job at a time, so a step that was running is pending in it.
_UNFINISHED = re.compile(r"^(?:Running|Pending):\s*", re.MULTILINE)


def first_change(recorded: Prompt, now: Prompt) -> tuple[str, Any, Any] | None:
    """Return the name of the first part that differs, and that part of each. None if nothing does."""
    before, after = (sorted(prompt.tools, key=lambda tool: tool["name"]) for prompt in (recorded, now))
    if before != after:
        return "tool list", before, after
    for number, (old, new) in enumerate(zip(recorded.messages, now.messages, strict=False), 1):
        texts = _text(old), _text(new)
        if _comparable(texts[0], now.role) != _comparable(texts[1], now.role):
            return f"message {number} ({old.get('role')})", *texts
    if len(recorded.messages) != len(now.messages):
        return "number of messages", len(recorded.messages), len(now.messages)
    if recorded.response_schema != now.response_schema:
        return "response schema", recorded.response_schema, now.response_schema
    return None


def _text(message: ChatMessage) -> str:
    calls = [dumps(call) for call in message.get("tool_calls") or ()]
    return _PROGRESS.sub("", "\n".join([as_text(message.get("content") or ""), *calls]))


def _comparable(text: str, role: str) -> object:
    return sorted(filter(None, _UNFINISHED.sub("", text).splitlines())) if role == "replanner" else text
