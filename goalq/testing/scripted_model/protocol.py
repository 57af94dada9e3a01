"""What a script is given and what it returns, and their form in the Chat Completions protocol."""

import base64
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from email.message import Message as Headers
from typing import Any
from urllib.parse import unquote

from goalq.model.capabilities.prompt_cache import MARKS
from goalq.serialization.json_codec import as_text, dumps
from goalq.testing.scripted_model import responses

_BYTES_PER_TOKEN = 4
_CHUNK_CHARACTERS = 16
_STREAM = {"Content-Type": "text/event-stream"}


@dataclass(frozen=True)
class Request:
    """One call, as the endpoint saw it."""

    body: dict[str, Any]
    headers: Headers = field(repr=False)
    """Looked up by name, in any case."""

    @property
    def role(self) -> str:
        """The role that made the call, such as "planner" or "step"."""
        return self._header("X-Goalq-Role") or ""

    @property
    def goal_id(self) -> str | None:
        """The id of the goal that made the call."""
        return self._header("X-Goalq-Goal")

    @property
    def step(self) -> str | None:
        """The id of the step that made the call, if a step did."""
        return self._header("X-Goalq-Step")

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The conversation as Chat Completions messages, whichever protocol carried it."""
        if "input" in self.body:
            return responses.as_messages(_unmarked(self.body["input"]))
        return _unmarked(self.body.get("messages", ()))

    @property
    def images(self) -> list[bytes]:
        """The images in the conversation."""
        parts = (part for m in self.messages if isinstance(m.get("content"), list) for part in m["content"])
        urls = (part["image_url"]["url"] for part in parts if "image_url" in part)
        return [base64.b64decode(url.partition(",")[2]) for url in urls]

    @property
    def text(self) -> str:
        """The text of all messages."""
        return "\n".join(_text(m["content"]) for m in self.messages if m.get("content"))

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def observations(self) -> list[str]:
        """What the tools have returned so far."""
        return [m["content"] for m in self.messages if m["role"] == "tool"]

    @property
    def turn(self) -> int:
        """How many times the model has replied in this conversation."""
        return sum(m["role"] == "assistant" for m in self.messages)

    def _header(self, name: str) -> str | None:
        value = self.headers.get(name)
        return None if value is None else unquote(value)


def _unmarked(sent: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Take out the marks for a provider's cache, and join the message that was split to hold one."""
    messages: list[dict[str, Any]] = []
    was_split = False
    for message in sent:
        content: Any = message.get("content")
        is_marked = isinstance(content, list) and len(content) == 1 and bool(content[0].keys() & MARKS)
        content = _text(content) if is_marked else content
        if was_split and message.get("role") == "user":
            start = f"{messages.pop()['content']}\n\n"
            is_list = isinstance(content, list)
            content = (
                [content[0] | {"text": start + content[0]["text"]}, *content[1:]]
                if is_list
                else start + content
            )
        messages.append(message | {"content": content} if "content" in message else message)
        was_split = is_marked and message.get("role") == "user"
    return messages


@dataclass(frozen=True)
class Call:
    """A tool call in a scripted reply."""

    tool: str
    args: dict[str, Any]


def call(tool: str, /, **args: Any) -> Call:
    """A reply that calls `tool`."""
    return Call(tool, args)


@dataclass(frozen=True)
class Raw:
    """Any HTTP response.

    A dict or list is sent as JSON. An iterator is sent piece by piece as it yields; if it raises
    ConnectionError, the connection is dropped there.
    """

    status: int = 200
    body: str | bytes | dict[str, Any] | list[Any] | Iterator[str | bytes] = b""
    headers: Mapping[str, str] = field(default_factory=dict)


Reply = str | dict[str, Any] | Call | list[Any] | Raw | Iterator[str]
"""An iterator is content that is streamed as it yields, if the request asks for a stream."""


def response_to(request: Request, reply: Reply) -> Raw:
    """Turn a script's reply into an HTTP response, in the request's protocol."""
    if isinstance(reply, Raw):
        return reply
    if "input" in request.body:
        return _in_responses_form(request, reply)
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 0, "model": request.body.get("model")}
    if isinstance(reply, Iterator) and request.body.get("stream"):
        return Raw(body=_paced(request, head, reply), headers=_STREAM)
    message = _message("".join(reply) if isinstance(reply, Iterator) else reply)
    finish = "tool_calls" if "tool_calls" in message else "stop"
    usage = _usage(request, message)
    if request.body.get("stream"):
        events = [_delta_event(head, delta) for delta in _deltas(message)]
        return Raw(body="".join(events) + _last_events(head, finish, usage), headers=_STREAM)
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return Raw(body=head | {"object": "chat.completion", "choices": [choice], "usage": usage})


def _in_responses_form(request: Request, reply: object) -> Raw:
    def response(whole: object) -> dict[str, Any]:
        message = _message(whole)
        return responses.whole(request.body, message, _usage(request, message))

    def events() -> Iterator[str]:
        content = ""
        for piece in reply if isinstance(reply, Iterator) else _pieces(_message(reply)["content"] or ""):
            content += piece
            yield responses.text_event(piece)
        yield from responses.last_events(response(content if isinstance(reply, Iterator) else reply))

    if not request.body.get("stream"):
        return Raw(body=response("".join(reply) if isinstance(reply, Iterator) else reply))
    return Raw(body=events() if isinstance(reply, Iterator) else "".join(events()), headers=_STREAM)


def _text(content: Any) -> str:
    return (
        "".join(part.get("text", "") for part in content) if isinstance(content, list) else as_text(content)
    )


def _message(reply: object) -> dict[str, Any]:
    calls: list[Any] = reply if isinstance(reply, list) else [reply]
    if calls and all(isinstance(item, Call) for item in calls):
        return {"role": "assistant", "content": None, "tool_calls": [_tool_call(item) for item in calls]}
    if not isinstance(reply, str | dict | list):
        raise TypeError(f"A script returns text, a dict, a call, a list of calls or Raw, not {reply!r}.")
    return {"role": "assistant", "content": as_text(reply)}


def _tool_call(item: Call) -> dict[str, Any]:
    function = {"name": item.tool, "arguments": dumps(item.args)}
    return {"id": f"call_{uuid.uuid4().hex[:24]}", "type": "function", "function": function}


def _usage(request: Request, message: dict[str, Any]) -> dict[str, int]:
    messages = [
        m | {"content": _text(m["content"])} if isinstance(m.get("content"), list) else m
        for m in request.messages
    ]
    prompt = _tokens([messages, request.body.get("tools")])
    completion = _tokens(message["content"] or [item["function"] for item in message.get("tool_calls", ())])
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}


def _tokens(value: Any) -> int:
    return max(1, len(as_text(value).encode(errors="replace")) // _BYTES_PER_TOKEN)


def _deltas(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant"}
    yield from ({"content": piece} for piece in _pieces(message["content"] or ""))
    for index, item in enumerate(message.get("tool_calls", ())):
        yield {"tool_calls": [item | {"index": index, "function": item["function"] | {"arguments": ""}}]}
        for piece in _pieces(item["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _pieces(text: str) -> Iterator[str]:
    return (text[start : start + _CHUNK_CHARACTERS] for start in range(0, len(text), _CHUNK_CHARACTERS))


def _paced(request: Request, head: dict[str, Any], pieces: Iterator[str]) -> Iterator[str]:
    content = ""
    for piece in pieces:
        content += piece
        yield _delta_event(head, {"content": piece})
    yield _last_events(head, "stop", _usage(request, _message(content)))


def _delta_event(head: dict[str, Any], delta: dict[str, Any], **more: str) -> str:
    return _event(head | {"choices": [{"index": 0, "delta": delta, **more}]})


def _last_events(head: dict[str, Any], finish: str, usage: dict[str, int]) -> str:
    counted = _event(head | {"choices": [], "usage": usage})
    return f"{_delta_event(head, {}, finish_reason=finish)}{counted}data: [DONE]\n\n"


def _event(chunk: dict[str, Any]) -> str:
    return f"data: {dumps(chunk | {'object': 'chat.completion.chunk'})}\n\n"
