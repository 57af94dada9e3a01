import httpx2

from goalq.testing import Raw, ScriptedModel
from goalq_api.evaluation.conversation import render
from goalq_api.evaluation.reply_cache import GOAL_HEADER, ReplyCache


def ask(cache, goal, text="Hello", call_id="c1", **fields):
    messages = [{"role": "tool", "tool_call_id": call_id, "content": text}]
    body = {"model": "m", "messages": messages, **fields}
    return httpx2.post(f"{cache.url}/chat/completions", json=body, headers={GOAL_HEADER: goal})


def test_only_a_changed_request_or_a_repeat_within_a_goal_reaches_the_model(tmp_path):
    with ScriptedModel("Hi") as model, ReplyCache(model.url, tmp_path, 30) as cache:
        first = ask(cache, "a", user="a")
        assert ask(cache, "b", call_id="c2", user="b").text == first.text
        assert len(model.requests) == 1
        assert ask(cache, "b").text != first.text
        ask(cache, "c", "Goodbye")
        assert len(model.requests) == 3
        assert [exchange.reused for exchange in cache.take_exchanges("b")] == [True, False]


def test_a_stream_is_reused_and_an_error_is_not(tmp_path):
    errors = [Raw(429, {}, {"Retry-After": "7"}), Raw(200, {"error": {"message": "Overloaded"}})]
    model = ScriptedModel(lambda _: errors.pop(0) if errors else "A reply that comes in several pieces.")
    with model, ReplyCache(model.url, tmp_path, 30) as cache:
        replies = [ask(cache, goal, stream=True) for goal in "abcd"]
        assert "A reply that comes in several pieces." in render(cache.take_exchanges("d"))
    assert (replies[0].status_code, replies[0].headers["Retry-After"]) == (429, "7")
    assert (replies[3].text, replies[3].headers["Content-Type"]) == (replies[2].text, "text/event-stream")
    assert len(model.requests) == 3
