import json
import threading
import time
from types import SimpleNamespace

import pytest

from goalq.http import transport
from goalq.model.chat_completions.backend import ChatCompletionsBackend
from goalq.model.replies.streaming import StreamAccumulator
from tests.model.wire import SCHEMA, ask, completion, refusal, stream


def test_content_is_told_as_it_arrives_however_its_bytes_are_cut():
    events = [{"choices": [{"delta": {"content": text}}]} for text in ("<think>{", "</think>茶", "叶")]
    wire = "".join(f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n" for event in events).encode()
    told = []
    arriving = StreamAccumulator(ChatCompletionsBackend().read_event, told.append)
    for at in range(len(wire)):
        arriving(wire[at : at + 1])
    assert told == ["", "茶", "茶叶"]


@pytest.mark.parametrize(
    "complaint",
    [
        "response_format json_schema does not support streaming",
        "Extra inputs are not permitted: stream_options",
        "Bad request",
    ],
)
def test_an_endpoint_that_refuses_a_stream_keeps_its_schema_and_is_not_asked_again(serve, connect, complaint):
    model = serve(lambda request: refusal(complaint) if request.body.get("stream") else completion("{}"))
    gateway = connect(model)
    for _ in range(2):
        assert gateway.complete(ask(schema=SCHEMA, on_content=print)).content == "{}"
    assert [request.body.get("stream") for request in model.requests] == [True, None, None]
    assert model.requests[-1].body["response_format"]["type"] == "json_schema"


def test_an_endpoint_whose_streams_lack_usage_is_not_asked_for_another(serve, connect):
    stop = json.dumps({"choices": [{"delta": {}, "finish_reason": "stop"}]})
    model = serve(stream({"content": "a"}, end=(stop, "[DONE]")), completion("b"))
    gateway = connect(model)
    assert [gateway.complete(ask(on_content=print)).usage.estimated for _ in range(2)] == [True, False]
    assert [request.body.get("stream") for request in model.requests] == [True, None]


def test_time_that_the_listener_takes_is_not_held_against_the_endpoint(serve, connect, monkeypatch):
    heard, clock = threading.Event(), SimpleNamespace(monotonic=time.monotonic)
    monkeypatch.setattr(transport, "time", clock)

    def pieces(_):
        yield "a"
        assert heard.wait(60)
        yield "b"

    def listen_for_an_hour(_):
        clock.monotonic = lambda: time.monotonic() + 3600
        heard.set()

    assert connect(serve(pieces)).complete(ask(on_content=listen_for_an_hour)).content == "ab"
