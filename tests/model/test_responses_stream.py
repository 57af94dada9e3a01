"""A Responses stream is read whole, whichever of its redundant events a gateway leaves out."""

import json
import random

import pytest

from goalq.model.endpoint import Response
from goalq.model.errors import Outage
from goalq.model.replies.read import read_reply
from goalq.model.responses.backend import ResponsesBackend
from goalq.model.routing import Routes
from goalq.settings import Settings
from goalq.testing import Raw
from tests.model.wire import PRICE, after, ask, completion, wire_call

ROUTE = Routes(Settings()).to("m")
USAGE = {"input_tokens": 9, "output_tokens": 5}


def said(text, id="msg", **more):
    part = {"type": "output_text", "text": text}
    return {"type": "message", "id": id, "role": "assistant", "content": [part], **more}


def called(item, id="fc"):
    arguments = json.dumps({"item": item}, ensure_ascii=False)
    return {"type": "function_call", "id": id, "call_id": f"c-{id}", "name": "price", "arguments": arguments}


def event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def last(*items, kind="completed", **fields):
    return event(kind, response={"output": items, "usage": USAGE} | fields)


def as_text(events):
    return "".join(f"data: {json.dumps(each)}\n\n" for each in events)


def read(*events):
    whole = ResponsesBackend().read(Response(200, {}, as_text(events)), ROUTE)
    reply = read_reply(whole, ask(tools=(PRICE,)), as_actions=False)
    return reply.content, [(call.id, call.name, call.arguments) for call in reply.tool_calls], reply.cut_off


def tellings(item, index):
    """Each way in which a stream tells of an item, in order."""
    is_call, at = item["type"] == "function_call", {"output_index": index, "item_id": item["id"]}
    stem, field = ("function_call_arguments", "arguments") if is_call else ("output_text", "text")
    text = item["arguments"] if is_call else item["content"][0]["text"]
    empty = item | {"status": "in_progress"} | ({"arguments": ""} if is_call else {"content": []})
    ways = {
        "added": [event("output_item.added", output_index=index, item=empty)],
        "deltas": [event(f"{stem}.delta", delta=text[n : n + 3], **at) for n in range(0, len(text), 3)],
        "done": [event(f"{stem}.done", **{field: text}, **at)],
    }
    ways |= {} if is_call else {"part": [event("content_part.done", part=item["content"][0], **at)]}
    return ways | {"item": [event("output_item.done", output_index=index, item=item)], "listed": []}


def test_the_reply_is_the_same_whichever_redundant_events_are_left_out():
    for seed in range(1500):
        rng = random.Random(seed)
        items = [
            called(f"茶 {n}", f"fc{n}")
            if rng.random() < 0.5
            else said(
                rng.choice(["12", "5 items", "好的"]), f"msg{n}", phase=rng.choice([None, "commentary"])
            )
            for n in range(rng.randint(1, 4))
        ]
        events, listed = [], []
        for index, item in enumerate(items):
            ways, kept = tellings(item, index), set()
            while not (kept & {"item", "listed"} or ("added" in kept and len(kept) > 1)):
                kept = {way for way in ways if rng.random() < 0.5}
            events += [each for way, told in ways.items() if way in kept for each in told]
            listed += [item] * ("listed" in kept)
        assert read(*events, last(*listed)) == read(last(*items)), seed


@pytest.mark.parametrize("drift", [{"id": "other"}, {"id": "other", "call_id": "other"}, {"id": None}])
def test_a_call_that_the_last_event_renames_is_still_one_call(drift):
    events = [each for told in tellings(called("tea"), 0).values() for each in told]
    assert len(read(*events, last(called("tea") | drift))[1]) == 1


def test_calls_that_all_have_one_index_are_kept_apart():
    events = [e for id in "ab" for told in tellings(called(id, id), 0).values() for e in told]
    assert [arguments["item"] for _, _, arguments in read(*events, last())[1]] == ["a", "b"]


def test_two_messages_are_kept_apart():
    assert read(last(said("12", "a"), said("5 items", "b")))[0] == "12\n\n5 items"


@pytest.mark.parametrize(
    "end",
    [
        [last(said("Half"), kind="incomplete")],
        [last(said("Half"), incomplete_details={"reason": "max_output_tokens"})],
        [last(said("Half", status="incomplete"))],
        [],
    ],
)
def test_a_reply_that_is_incomplete_in_any_way_is_cut_off(end):
    assert read(event("output_text.delta", delta="Half"), *end) == ("Half", [], True)


def test_a_call_that_broke_off_is_not_run(serve, connect):
    model = serve(Raw(body=as_text(tellings(called("tea"), 0)["added"])))
    (call,) = connect(model, api="responses").complete(ask(tools=(PRICE,))).tool_calls
    assert call.fault


def test_a_failure_with_no_reason_is_an_outage(serve, connect):
    with pytest.raises(Outage):
        connect(serve(Raw(body=as_text([last(said("Half"), kind="failed")]))), api="responses").complete(
            ask()
        )


def test_commentary_alone_is_no_answer(serve, connect):
    model = serve(Raw(body={"output": [said("I will refund it.", phase="commentary")]}))
    reply = connect(model, api="responses").complete(ask())
    assert (reply.content, reply.commentary) == ("", "I will refund it.")


def test_text_beside_a_call_goes_back_with_its_type(serve, connect):
    model = serve(Raw(body={"output": [said("Looking."), called("tea")]}))
    gateway = connect(model, api="responses")
    gateway.complete(ask(*after(gateway.complete(ask(tools=(PRICE,))))))
    assert all("type" in item for item in model.requests[-1].body["input"])


def test_a_chat_completion_keeps_a_call_from_its_second_choice_and_notices_a_lost_one(serve, connect):
    choices = [{"message": {"content": "I will."}}, {"message": {"tool_calls": [wire_call("{}")]}}]
    gateway = connect(serve(Raw(body={"choices": choices}), completion("I will.", finish="tool_calls")))
    assert gateway.complete(ask(tools=(PRICE,))).tool_calls
    assert gateway.complete(ask(tools=(PRICE,))).cut_off
