"""From an HTTP response, whole or streamed, to one message with its usage."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from goalq.http.transport import TransportError
from goalq.model.calls import Message
from goalq.model.endpoint import Response
from goalq.model.messages import mapping, text_of
from goalq.model.provider_errors import read_provider_error


@dataclass
class Completion:
    message: Message = field(default_factory=dict)
    finish_reason: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    server: str | None = None
    """The inference server that the response shows itself to come from."""


def read_completion(response: Response) -> Completion:
    """Raises the endpoint's `Complaint`, whatever status it came with, or `TransportError`."""
    if response.status >= 300:
        raise read_provider_error(response.status, response.headers, response.text)
    # The body decides: some endpoints stream unasked, and others ignore the wish for a stream.
    if response.text.lstrip().startswith(("data:", "event:", "id:", "retry:", ":")):
        return _from_stream(response)
    body = _object(response.text)
    choice = _first_choice(body)
    if _failure(body) or not choice:
        if body.keys() & {"error", "message", "msg", "detail"} or _failure(body):
            complaint = read_provider_error(200, response.headers, json.dumps(_failure(body) or body))
            raise replace(
                complaint, after_output=bool(choice or mapping(body.get("usage")).get("prompt_tokens"))
            )
        if "choices" not in body:
            raise TransportError("sent something other than a chat completion; check the base URL", sent=True)
    message, usage = mapping(choice.get("message")), mapping(body.get("usage"))
    return Completion(message, choice.get("finish_reason"), usage, server_of(response, body))


def server_of(response: Response, body: dict[str, Any]) -> str | None:
    if "llama.cpp" in response.headers.get("server", "") or "prompt_n" in mapping(body.get("timings")):
        return "llama.cpp"
    if body.get("system_fingerprint") == "fp_ollama":
        return "Ollama"
    if "prompt_logprobs" in body:
        return "vLLM"
    return "SGLang" if "matched_stop" in _first_choice(body) else None


def _object(text: str) -> dict[str, Any]:
    try:
        # NaN has no place in a stored transcript.
        return mapping(json.loads(text, strict=False, parse_constant=lambda _: None))
    except (ValueError, RecursionError):
        return {}


def _first_choice(body: dict[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    return mapping(choices[0]) if isinstance(choices, list) and choices else {}


def _failure(body: dict[str, Any]) -> Any:
    return body.get("error") or _first_choice(body).get("error")


def _from_stream(response: Response) -> Completion:
    completion = Completion()
    calls: list[dict[str, Any]] = []
    events = [line[5:].strip() for line in response.text.split("\n") if line.startswith("data:")]
    for chunk in map(_object, events):
        if failure := _failure(chunk):
            complaint = read_provider_error(200, response.headers, json.dumps(failure))
            raise replace(complaint, after_output=bool(completion.message))
        choice = _first_choice(chunk)
        _add_delta(completion.message, calls, mapping(choice.get("delta") or choice.get("message")))
        completion.finish_reason = choice.get("finish_reason") or completion.finish_reason
        completion.usage = mapping(chunk.get("usage") or choice.get("usage")) or completion.usage
        completion.server = completion.server or server_of(response, chunk)
    if completion.finish_reason is None and "[DONE]" not in events:
        completion.finish_reason = "length"
    completion.message["tool_calls"] = calls
    return completion


def content_of_event(data: str) -> tuple[str, bool]:
    """What one event of a stream adds to the content, and whether it ends the reply."""
    choice = _first_choice(_object(data))
    text = text_of(mapping(choice.get("delta")).get("content"))
    return text, bool(choice.get("finish_reason")) or data == "[DONE]"


def _add_delta(message: Message, calls: list[dict[str, Any]], delta: dict[str, Any]) -> None:
    for name, value in delta.items():
        if name == "tool_calls":
            for piece in value if isinstance(value, list) else ():
                _add_call_piece(calls, mapping(piece))
        elif name != "role" and value is not None:
            message[name] = _joined(message.get(name), text_of(value) if name == "content" else value)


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
        known["arguments"] = _joined(known.get("arguments"), function["arguments"])


def _starts_another(call: dict[str, Any], piece: dict[str, Any]) -> bool:
    """Gemini gives parallel calls the same index, or none."""
    if not mapping(piece.get("function")).get("name"):
        return False
    if piece.get("id") and call.get("id") and piece["id"] != call["id"]:
        return True
    arguments = call["function"].get("arguments")
    whole = isinstance(arguments, dict) or arguments == "{}" or bool(_object(str(arguments)))
    return whole and bool(piece["function"].get("arguments"))


def _joined(before: Any, more: Any) -> Any:
    return before + more if type(before) is type(more) and type(more) in (str, list) else more
