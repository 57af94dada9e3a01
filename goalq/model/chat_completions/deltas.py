"""Puts the deltas of a streamed chat completion together into one message."""

from typing import Any

from goalq.model.backend import json_object
from goalq.model.calls import ChatMessage
from goalq.model.messages import mapping, text_of


def add_choice(message: ChatMessage, choice: dict[str, Any]) -> None:
    """Add one choice of a chunk to the message so far."""
    delta = mapping(choice.get("delta") or choice.get("message"))
    if choice.get("finish_reason") and not choice.get("delta"):
        _drop_repeated(message, delta)
    for name, value in delta.items():
        if name == "function_call" and not delta.get("tool_calls") and isinstance(value, dict):
            known = mapping(message.get(name))
            message[name] = known | {
                key: _joined(known.get(key), more) for key, more in value.items() if more
            }
        elif name == "tool_calls":
            for piece in value if isinstance(value, list) else ():
                _add_call_piece(message.setdefault("tool_calls", []), mapping(piece))
        elif name != "role" and value is not None:
            message[name] = _joined(message.get(name), text_of(value) if name == "content" else value)


def _drop_repeated(message: ChatMessage, last: dict[str, Any]) -> None:
    """A last chunk with a `message` in place of a delta may repeat the text and the calls before it."""
    if text_of(last.get("content")).startswith(message.get("content", "")):
        message.pop("content", None)
    if isinstance(last.get("tool_calls"), list):
        ids = [mapping(call).get("id") for call in last["tool_calls"]]
        message["tool_calls"] = [call for call in message.get("tool_calls", ()) if call.get("id") not in ids]


def _add_call_piece(calls: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    function = mapping(piece.get("function"))
    call = next((call for call in reversed(calls) if call.get("index") == piece.get("index")), None)
    if call is None or _starts_another(call, piece):
        call = {"index": piece.get("index"), "function": {}}
        calls.append(call)
    call.update({name: value for name, value in piece.items() if name != "function" and value})
    known = call["function"]
    if function.get("name") and function["name"] != known.get("name"):
        known["name"] = _joined(known.get("name"), function["name"])
    if function.get("arguments"):
        known["arguments"] = _arguments(known.get("arguments"), function["arguments"])


def _starts_another(call: dict[str, Any], piece: dict[str, Any]) -> bool:
    """Gemini gives parallel calls the same index, or none."""
    function, known = mapping(piece.get("function")), call["function"]
    if not function.get("name"):
        return False
    if piece.get("id") and call.get("id"):
        if piece["id"] != call["id"]:
            return True
        if function["name"] == known.get("name") and "{}" in (
            known.get("arguments"),
            function.get("arguments"),
        ):
            return False
    return _is_whole(known.get("arguments")) and bool(function.get("arguments"))


def _arguments(before: Any, more: Any) -> Any:
    """Some gateways open or close a call's arguments with `{}`, or send them whole once more at the end."""
    if before == "{}" and str(more).strip():
        return more
    return before if more in ("{}", before) and _is_whole(before) else _joined(before, more)


def _is_whole(arguments: Any) -> bool:
    return isinstance(arguments, dict) or arguments == "{}" or bool(json_object(str(arguments)))


def _joined(before: Any, more: Any) -> Any:
    return before + more if type(before) is type(more) and type(more) in (str, list) else more
