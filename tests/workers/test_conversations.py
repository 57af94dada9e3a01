"""Goals that follow one another, and messages to a running goal."""

import json
import re
import threading

import pytest
from redis import Redis

import goalq
from goalq.redis_keys import key
from goalq.testing import call
from tests.support.waiting import until
from tests.workers.harness import done, held, release, step, task, until_held


@goalq.tool(effect="read")
def catalogue() -> str:
    """A long result."""
    return "a kettle, " * 3000 + "in stock as SKU-7731, and green inside. " + "a cup, " * 3000


MORE_TOOLS = (catalogue,)


def say(stage, text, follows=None, **fields):
    return stage.client.submit(text, follows=follows and follows.id, **{"strategy": "react"} | fields).wait(
        60
    )


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text, re.DOTALL)


def test_a_follow_up_knows_the_whole_chain(stage):
    stage.script(step=lambda request: "找到了" if request.turn else call("echo", value={"order": "A-17"}))
    first = say(stage, "我的壶在哪", context="plan: gold", metadata={"customer": "c-4711"})
    second = stage.run(
        step("m", "email", args={"to": "li"}), step("f", "fail", ["m"]), follows=first.id, max_replans=0
    )
    stage.script(planner={"steps": [task("a")]}, step="Done")
    third = say(stage, "And now?", second, strategy="auto")
    assert [request.role for request in stage.calls(third)] == ["planner", "step"]
    for request in stage.calls(third):
        assert in_order(
            request.text,
            *("我的壶在哪", "plan: gold", '"A-17"}}): {"order":"A-17"}', "找到了"),
            *("(failed): A test goal", "sent to li", "the source is down", 'email {"to":"li"}: done'),
        )
        assert "c-4711" not in request.text
    turns = stage.client.handle(third.id).conversation()
    assert (turns.whole, [turn.answer for turn in turns.goals]) == (True, ["找到了", None, "Done"])


def test_a_long_result_is_shortened_to_its_ids_and_can_be_read(stage):
    first = stage.run(step("a", "catalogue"), step("b", after=["a"], args={"value": "Listed."}))

    def read_on(request):
        if request.turn:
            return request.observations[0]
        name, offset = re.search(r"read_result\((.+?), offset=(\d+)\)", request.text).groups()
        return call("read_result", name=json.loads(name), offset=int(offset) + 10_000)

    stage.script(step=read_on)
    goal = say(stage, "Which colour?", first)
    opening = stage.calls(goal)[0].text
    assert len(opening) < 25_000
    assert in_order(opening, "SKU-7731", "Its answer: Listed.") and "green" not in opening
    assert "green inside" in goal.answer


def test_a_retry_and_an_expiry_show_in_the_next_follow_up(stage):
    stage.script(step="Done")
    first = stage.run(step("a", args={"value": "the start"}))
    second = stage.submit(step("a", "fail", args={"times": 1}), follows=first.id, max_replans=0)
    assert "recovered" not in stage.calls(say(stage, "Well?", second.wait(60)))[0].text
    second.retry()
    with Redis.from_url(stage.redis.url) as redis:
        redis.delete(key("goal", first.id))
    prompt = stage.calls(say(stage, "Well?", second.wait(60)))[0].text
    assert in_order(prompt, "its start is no longer known", "recovered") and "the start" not in prompt
    assert not second.conversation().whole


def test_a_message_stays_where_the_step_first_read_it(stage):
    turns = [call("hold", gate="g"), call("refund", amount=500), "Done"]
    stage.script(step=lambda request: turns[request.turn] if request.step == "a" else "Fine")
    handle = stage.submit(task("a"), task("b", ["a"]))
    until_held(handle, "a")
    for _ in range(2):
        handle.send("请退到卡里 ${a}", by="li", idempotency_key="once")
    assert [(m.text, m.by, m.read) for m in handle.get().messages] == [("请退到卡里 ${a}", "li", False)]
    release(handle, "g")
    assert handle.wait(60).status == "waiting"
    handle.send("And be brief")
    handle.approve()
    goal = handle.wait(60)
    before, second, resumed, later = (request.messages for request in stage.calls(goal))
    assert second[: len(before)] == before and resumed[2 : len(second)] == second[2:]
    assert [m["role"] for m in resumed[2:]] == ["assistant", "tool", "user"] * 2
    assert "请退到卡里 ${a}" in resumed[4]["content"] and "And be brief" in resumed[7]["content"]
    assert len(later) == 2 and in_order(later[1]["content"], "Do b", "请退到卡里", "And be brief")
    assert (goal.answer, [m.read for m in goal.messages]) == ("Fine", [True, True])
    assert "The user added: And be brief" in stage.calls(say(stage, "More", goal))[0].text


def test_a_replan_reads_a_message(stage):
    stage.script(replanner={"steps": [step("a", args={"value": "mended"})]})
    handle = stage.submit(held("a", then_fail=True))
    until_held(handle, "a")
    handle.send("Use the other source")
    release(handle, "a")
    goal = handle.wait(60)
    assert goal.answer == "mended" and "Use the other source" in stage.calls(goal, "replanner")[0].text


def test_a_message_that_no_call_would_read_gets_a_replan(stage):
    stage.script(replanner={"steps": [step("b", "email", ["a"], args={"to": "wang"})]})
    for max_replans, actions in (3, ["hold", "email wang"]), (0, ["hold"]):
        handle = stage.submit(held("a"), max_replans=max_replans)
        until_held(handle, "a")
        handle.send("Tell Wang too")
        release(handle, "a")
        if max_replans:  # The plan that a person wrote sends no email.
            handle.approve(handle.wait(60).waiting[0].id)
        goal = handle.wait(60)
        assert (goal.status, done(handle), goal.messages[0].read) == ("completed", actions, bool(max_replans))


def test_an_answer_that_is_being_written_starts_again(stage):
    sent = threading.Event()
    stage.script(
        step="Done", answer=lambda request: sent.wait(60) and ("茶" if "Chinese" in request.text else "tea")
    )
    handle = stage.submit(task("a"), task("b"))
    until(lambda: stage.calls(handle, "answer"), "the answer's call")
    handle.send("In Chinese, please")
    sent.set()
    assert handle.wait(60).answer == "茶"


def test_what_cannot_be_sent(stage):
    handle = stage.submit(held("a"), max_replans=0)
    handle.send("x" * 99_000, idempotency_key="first")
    refusals = [
        ({"text": " "}, goalq.InvalidInput, "empty"),
        ({"text": "茶" * 400}, goalq.LimitExceeded, "100 kB"),
        ({"text": "Other", "idempotency_key": "first"}, goalq.IdempotencyConflict, "another text"),
    ]
    for message, error, words in refusals:
        with pytest.raises(error, match=words):
            handle.send(**message)
    with pytest.raises(goalq.NotFound):
        stage.client.for_tenant("other").handle(handle.id).send("Hello")
    handle.cancel()
    with pytest.raises(goalq.Conflict, match="`follows`"):
        handle.send("Too late")
    handle.send("x" * 99_000, idempotency_key="first")
    assert len(handle.get().messages) == 1
