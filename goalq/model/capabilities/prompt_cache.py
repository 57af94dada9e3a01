"""Marks where the parts of a prompt that other requests share end, for providers that cache only at marks.

Other providers cache any prefix by themselves. They need only that a prompt puts what varies least first.
"""

import hashlib
from typing import Any

from goalq.model.calls import CACHE_MARK, SHARED, ChatMessage, ModelRequest
from goalq.model.capabilities.models import Capabilities
from goalq.serialization.json_codec import dumps

MARKS = {"cache_control": {"type": "ephemeral"}, "prompt_cache_breakpoint": {"mode": "explicit"}}


def marked(messages: list[ChatMessage], capabilities: Capabilities, *, goes_on: bool) -> list[ChatMessage]:
    """Return the messages with at most four marked, which is all that providers take.

    A shared part becomes a message of its own, since Qwen ignores a mark inside a message. A write costs more
    than plain input, so the rest is marked only in a conversation that `goes_on`.
    """
    style = capabilities.cache_mark
    if style is None or capabilities.alternate:
        return messages
    messages = list(messages)
    ends = [0] if messages and messages[0]["role"] == "system" else []
    for at, message in enumerate(messages):
        if (size := message.get(SHARED)) and message["content"][size:].strip():
            shared, rest = message["content"][:size], message["content"][size:].removeprefix("\n\n")
            messages[at : at + 1] = [{"role": "user", "content": shared}, message | {"content": rest}]
            # Only what the caller wrote can be marked, so the replies in examples cannot.
            ends = [*[before for before in range(at) if messages[before]["role"] != "assistant"][-1:], at]
            break
    if goes_on and style == "cache_control":  # OpenAI marks the end of a conversation by itself.
        # The end of the turn before is marked too, since a mark looks back only 20 blocks for a hit.
        turns = [at - 1 for at, message in enumerate(messages) if message["role"] == "assistant"]
        ends += [*turns[-1:], len(messages) - 1]
    return [
        message | {CACHE_MARK: {style: MARKS[style]}} if at in ends and _can_mark(message) else message
        for at, message in enumerate(messages)
    ]


def body_fields(request: ModelRequest, capabilities: Capabilities) -> dict[str, Any]:
    """Return what OpenAI takes beside the marks: the key that routes to one cache, and the mode."""
    if capabilities.cache_mark != "prompt_cache_breakpoint" or capabilities.alternate:
        return {}
    start = dumps([[tool.name for tool in request.tools], request.messages[:1]]).encode(errors="replace")
    mode = {} if request.tools else {"prompt_cache_options": {"mode": "explicit"}}
    return {"prompt_cache_key": hashlib.sha256(start).hexdigest()[:32]} | mode


def _can_mark(message: ChatMessage) -> bool:
    return message["role"] != "assistant" and isinstance(message["content"], str) and bool(message["content"])
