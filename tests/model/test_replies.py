import json

import pytest

from goalq.model.calls import ModelReply
from goalq.testing import Raw, call
from tests.model.wire import PRICE, after, ask, completion, refusal, stream, wire_call


@pytest.fixture
def reply_to(serve, connect):
    return lambda response: connect(serve(response)).complete(ask(tools=(PRICE,)))


def called(reply):
    return [(call.name, call.arguments) for call in reply.tool_calls if not call.fault]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("", {}),
        (None, {}),
        ("null", {}),
        ({"item": "tea"}, {"item": "tea"}),
        ('{"item": "a,}", "n": [1,],}', {"item": "a,}", "n": [1]}),
        ("{'item': 'it\\'s \"茶\"', 'hot': True}", {"item": 'it\'s "茶"', "hot": True}),
        ('{item: "None: True"}', {"item": "None: True"}),
        ('"{\\"item\\": \\"tea\\"}"', {"item": "tea"}),
        ('```json\n{"item": "a\nb"}\n```', {"item": "a\nb"}),
        ('{"n": 123456789012345678901234567890,}', {"n": 123456789012345678901234567890}),
    ],
)
def test_arguments_are_read_and_echoed_as_json(reply_to, given, meant):
    reply = reply_to(completion(tool_calls=[wire_call(given)]))
    assert called(reply) == [("price", meant)]
    assert json.loads(reply.message["tool_calls"][0]["function"]["arguments"]) == meant


@pytest.mark.parametrize(
    "given", ['{"n": 15', '{"item": "te', '{"n": }', '{"n": 1,000}', "[1]", '{"n": NaN}', "{}{}", "[" * 5000]
)
def test_broken_arguments_are_never_guessed(reply_to, given):
    reply = reply_to(completion(tool_calls=[wire_call(given)]))
    assert "not called" in reply.tool_calls[0].fault
    assert reply.message["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_call_cut_off_before_its_arguments_is_not_a_call_without_any(reply_to):
    reply = reply_to(completion(tool_calls=[wire_call("", "a"), wire_call("", "b")], finish="length"))
    assert reply.cut_off
    assert [bool(call.fault) for call in reply.tool_calls] == [False, True]


def test_each_call_comes_once_under_an_id_new_to_the_conversation(serve, connect):
    calls = [wire_call({"count": n}, id) for n, id in [(1, "x"), (1, "x"), (2, "x"), (3, ""), (4, None)]]
    gateway = connect(serve(completion(tool_calls=calls, finish="stop")))
    first = gateway.complete(ask(tools=(PRICE,)))
    second = gateway.complete(ask(*after(first), tools=(PRICE,)))
    assert [call.arguments["count"] for call in first.tool_calls] == [1, 2, 3, 4]
    assert len({call.id for call in first.tool_calls + second.tool_calls if call.id}) == 8
    assert [call["id"] for call in first.message["tool_calls"]] == [call.id for call in first.tool_calls]


def test_the_endpoints_own_fields_go_back_to_it_after_storage(serve, connect):
    signature = {"google": {"thought_signature": "abc"}}
    model = serve(completion(reasoning_content="hm", tool_calls=[wire_call("{}", extra_content=signature)]))
    stored = connect(model).complete(ask(tools=(PRICE,))).model_dump_json()
    connect(model).complete(ask(*after(ModelReply.model_validate_json(stored)), tools=(PRICE,)))
    echo = model.requests[1].messages[2]
    assert (echo["reasoning_content"], echo["tool_calls"][0]["extra_content"]) == ("hm", signature)


@pytest.mark.parametrize(
    ("content", "result"),
    [
        ('<think>{"a": 1}?</think>\n{"a": 2}', '{"a": 2}'),
        ('{"a": 1}, no.\n</think>\n\n{"a": 2}', '{"a": 2}'),
        ("<think>never ends", ""),
        ("Wrap it in <think> and </think>.", "Wrap it in <think> and </think>."),
        ('{"tag": "</think>"}', '{"tag": "</think>"}'),
        ([{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "4.5"}], "4.5"),
        ("half \ud83d", "half \ufffd"),
    ],
)
def test_content_comes_without_thinking(reply_to, content, result):
    reply = reply_to(completion(content))
    assert ModelReply.model_validate_json(reply.model_dump_json()).content == result


@pytest.mark.parametrize(
    "content",
    [
        'One moment.\n<tool_call>\n{"name": "price", "arguments": {"item": "7", "count": 2}}\n</tool_call>',
        "<tool_call>\n<function=price>\n<parameter=item>\n7\n</parameter>\n"
        "<parameter=count>\n2\n</parameter>\n</function>\n</tool_call>",
        '{"name": "price", "parameters": {"item": "7", "count": 2}}',
    ],
)
def test_calls_left_in_the_content_are_calls(reply_to, content):
    assert called(reply_to(completion(content))) == [("price", {"item": "7", "count": 2})]


def test_a_quoted_call_is_only_text(reply_to):
    text = 'The page said <tool_call>{"name": "price", "arguments": {}}</tool_call>, which I ignored.'
    reply = reply_to(completion(text))
    assert (reply.content, reply.tool_calls) == (text, [])


@pytest.mark.parametrize("place", [{}, {"index": 0}])
@pytest.mark.parametrize("ids", [("a", "b"), ("", "")])
def test_streamed_calls_that_share_an_index_stay_apart(reply_to, place, ids):
    deltas = [{"tool_calls": [wire_call(f'{{"count": {n}}}', id) | place]} for n, id in enumerate(ids)]
    assert called(reply_to(stream(*deltas))) == [("price", {"count": 0}), ("price", {"count": 1})]


def test_a_stream_is_put_together(serve, connect):
    gateway = connect(serve([call("price", item="茶" * 40), call("price")]), extra_body={"stream": True})
    reply = gateway.complete(ask(tools=(PRICE,)))
    assert called(reply) == [("price", {"item": "茶" * 40}), ("price", {})]
    assert not (reply.usage.estimated or reply.cut_off)


@pytest.mark.parametrize(
    "response",
    [
        completion("Half", finish="length"),
        completion("Half", finish="content_filter"),
        stream({"content": "Half"}, end=()),
    ],
)
def test_an_unfinished_reply_says_so_and_counts(reply_to, response):
    reply = reply_to(response)
    assert (reply.content, reply.cut_off, reply.usage.model_calls) == ("Half", True, 1)


@pytest.mark.parametrize(
    "response",
    [
        completion(None),
        Raw(body={"choices": []}),
        refusal("Failed to call a function.", code="tool_use_failed"),
    ],
)
def test_a_reply_with_nothing_in_it_is_empty_and_can_go_in_the_history(serve, connect, response):
    model = serve(response)
    reply = connect(model).complete(ask(tools=(PRICE,)))
    assert (reply.content, reply.tool_calls, len(model.requests)) == ("", [], 1)
    assert reply.usage.prompt_tokens > 0
    connect(model).complete(ask(reply.message))
    assert model.requests[1].messages[-1]["content"]


@pytest.mark.parametrize("usage", [None, (0, 0), {"prompt_tokens": None}])
def test_missing_usage_is_estimated(reply_to, usage):
    usage = reply_to(completion("好" * 100, usage=usage)).usage
    assert usage.estimated
    assert usage.prompt_tokens > 50
    assert usage.completion_tokens >= 100


@pytest.mark.parametrize(
    "cached", [{"prompt_tokens_details": {"cached_tokens": 60}}, {"prompt_cache_hit_tokens": 60}]
)
def test_usage_has_cached_and_hidden_thinking_tokens(reply_to, cached):
    reported = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 140} | cached
    usage = reply_to(completion("ok", usage=reported)).usage
    assert (usage.cached_tokens, usage.completion_tokens, usage.estimated) == (60, 40, False)


def bare(item):
    return json.dumps({"name": "price", "arguments": {"item": item}})


@pytest.mark.parametrize("between", ["", " ", "\n", ",\n"])
def test_several_calls_with_no_tags_are_all_calls(reply_to, between):
    reply = reply_to(completion(between.join([bare("tea"), bare("{} {}")])))
    assert (reply.content, called(reply)) == ("", [("price", {"item": "tea"}), ("price", {"item": "{} {}"})])


@pytest.mark.parametrize("rest", [' {"total": 3}', " is what I would send."])
def test_a_call_beside_other_data_or_prose_is_only_text(reply_to, rest):
    assert reply_to(completion(bare("tea") + rest)).tool_calls == []


@pytest.mark.parametrize(("native", "names"), [("other", ["price", "other"]), ("price", ["price"])])
def test_a_call_that_the_server_missed_joins_its_others_unless_it_echoes_one(reply_to, native, names):
    call = {"id": "a", "type": "function", "function": {"name": native, "arguments": "{}"}}
    assert [name for name, _ in called(reply_to(completion(bare("tea"), tool_calls=[call])))] == names
