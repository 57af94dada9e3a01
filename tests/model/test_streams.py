import json
import threading
import time
from types import SimpleNamespace

import pytest

from goalq.http import transport
from goalq.model.chat_completions.backend import ChatCompletionsBackend
from goalq.model.errors import Outage
from goalq.model.replies.streaming import StreamAccumulator
from goalq.testing import Raw
from tests.model.wire import PRICE, SCHEMA, ask, completion, refusal, stream, wire_call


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


def chunk(delta=None, finish=None, *others, **more):
    return json.dumps({"choices": [{"delta": delta, "finish_reason": finish, **more}, *others]})


CALL = wire_call('{"item": "tea"}')
TEA = [{"item": "tea"}]


@pytest.mark.parametrize(
    ("events", "content", "calls", "cut_off"),
    [
        ([chunk({"content": "12"}).replace(": ", ":\ndata: ", 1)], "12", [], False),
        ([chunk({"content": "1"}) + "\rdata: " + chunk({"content": "2"})], "12", [], False),
        ([chunk({"content": "1"}), chunk({"content": "2"})[:-9], chunk({"content": "3"})], "13", [], True),
        ([chunk({"content": "1"}, "length"), chunk({}, "stop")], "1", [], True),
        ([chunk({"content": "1"}, "tool_calls"), chunk({}, "length")], "1", [], True),
        ([chunk(message={"content": "1"})] * 2, "11", [], False),
        ([chunk({"content": "Ok"}, None, {"delta": {"tool_calls": [CALL]}})], "Ok", TEA, False),
        (
            [
                chunk({"content": "Ok", "tool_calls": [CALL | {"index": 0}]}),
                chunk(finish="tool_calls", message={"content": "Ok", "tool_calls": [CALL]}),
            ],
            "Ok",
            TEA,
            False,
        ),
        (
            [
                chunk({"function_call": {"name": "price", "arguments": '{"item"'}}),
                chunk({"function_call": {"arguments": ': "tea"}'}}),
            ],
            "",
            TEA,
            False,
        ),
    ],
)
def test_a_stream_in_an_unusual_shape_is_read_whole_or_is_cut_off(
    serve, connect, events, content, calls, cut_off
):
    model = serve(stream(end=(*events, "[DONE]")))
    reply = connect(model).complete(ask(tools=(PRICE,)))
    assert (reply.content, [call.arguments for call in reply.tool_calls]) == (content, calls)
    assert reply.cut_off == cut_off


@pytest.mark.parametrize(
    ("options", "text", "error"),
    [
        ({}, chunk({"content": "Half"}), {"object": "error"}),
        (
            {"api": "responses"},
            '{"type": "response.output_text.delta", "delta": "Half"}',
            {"type": "response.error"},
        ),
    ],
)
def test_an_error_with_nothing_round_it_fails_the_stream(serve, connect, options, text, error):
    failure = json.dumps(error | {"code": 500, "message": "The engine died"})
    model = serve(Raw(body=f"data: {text}\n\ndata: {failure}\n\ndata: [DONE]\n\n"))
    with pytest.raises(Outage, match="engine died"):
        connect(model, **options).complete(ask())
