"""Requests, and responses as real endpoints write them."""

import json

from goalq.model.calls import ModelRequest, ToolSchema
from goalq.testing import Raw

KEY = "sk-test-0123456789abcdef"
PRICE = ToolSchema(
    "price",
    "Look up the price of an item in the shop's catalogue, in the currency of the customer's country.",
    {"type": "object", "properties": {"item": {"type": "string"}, "count": {"type": "integer"}}},
)
SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}}
OPENING = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Price tea."}]


def ask(*more, role="step", **fields):
    return ModelRequest(role, [*OPENING, *more], **fields)


def after(reply, result="4.5"):
    """The turns that follow a reply's calls."""
    results = [{"role": "tool", "tool_call_id": call.id, "content": result} for call in reply.tool_calls]
    return [reply.message, *results]


def completion(content=None, *, finish="stop", usage=(50, 5), top=None, headers=None, **message):
    if isinstance(usage, tuple):
        usage = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    choice = {"message": {"role": "assistant", "content": content} | message, "finish_reason": finish}
    return Raw(body=json.dumps({"choices": [choice], "usage": usage} | (top or {})), headers=headers or {})


def wire_call(arguments, id="call_1", name="price", **more):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}} | more


def refusal(message, status=400, headers=None, **fields):
    return Raw(status, {"error": {"message": message} | fields}, headers or {})


def stream(*deltas, end=("[DONE]",)):
    events = [json.dumps({"choices": [{"delta": delta}]}) for delta in deltas]
    return Raw(body=": keep-alive\r\n\r\n" + "".join(f"data: {event}\r\n\r\n" for event in [*events, *end]))
