import threading

import pytest

import goalq
from goalq.store.goals import queries
from goalq.testing import call
from tests.http.harness import OTHER, ok, problem
from tests.workers.harness import done, held, release, step, task, until_held

hung = threading.Event()


@goalq.tool(timeout=0.05)
def hang():
    """Send something, and never hear back."""
    hung.wait(60)


MORE_TOOLS = (hang,)
BIG_REFUND = step("pay", "refund", args={"amount": 500})


def patch(site, goal, params=None, **body):
    return site.patch(f"/v1/goals/{goal['id']}/plan", json=body, params=params)


def decisions(site, goal, step_id):
    entries = ok(site.get(f"/v1/goals/{goal['id']}/steps/{step_id}"))["transcript"]
    return [entry for entry in entries if entry["type"] == "decision"]


def test_an_approval_can_edit_the_call_and_records_who_gave_it(site):
    goal = site.run(BIG_REFUND)
    assert "amout" in problem(site.decide(goal, "approve", amout=1), 422)
    assert ok(site.decide(goal, "approve", args={"amount": 200}, by="李华"))["waiting"] == []
    assert site.settled(goal)["answer"] == 200
    assert [decision["by"] for decision in decisions(site, goal, "pay")] == ["李华 (default)"]


def test_a_second_click_cannot_approve_the_steps_next_call(site, stage):
    stage.script(step=lambda request: call("refund", amount=500 + request.turn) if request.turn < 2 else "ok")
    first = site.run(task("a"))
    ok(site.decide(first, "approve"))
    second = site.settled(first)
    problem(site.decide(first, "approve"), 409, "conflict")
    problem(site.act(first, "waiting/a/approve"), 409, "conflict")
    ok(site.decide(second, "reject", reason="一次就够了"))
    assert site.settled(first)["answer"] == "ok"
    assert done(stage.client.handle(first["id"])) == ["refund 500"]
    assert "一次就够了" in stage.model.requests[-1].observations[-1]


def test_a_question_is_answered(site, stage):
    stage.script(step=lambda r: r.observations[0] if r.turn else call("ask_user", question="哪个订单？"))
    goal = site.run(task("a"), tools=["ask_user"])
    assert "question" in problem(site.decide(goal, "approve"), 422)
    assert "no text" in problem(site.decide(goal, "answer"), 422)
    ok(site.decide(goal, "answer", text="A-1001"))
    assert "A-1001" in site.settled(goal)["answer"]


@pytest.mark.parametrize("result", [{"sent": True}, None])
def test_an_unknown_outcome_is_recorded_and_not_run_again(site, result):
    goal = site.run(step("a", "hang"))
    assert goal["waiting"][0]["kind"] == "unknown_outcome"
    ok(site.decide(goal, "approve", result=result))
    goal = site.settled(goal)
    assert (goal["status"], goal["answer"]) == ("completed", result)


def test_cancel_then_retry(site):
    goal = site.run(BIG_REFUND)
    cancelled = ok(site.act(goal, "cancel", reason="重复"))
    assert cancelled["status"] == "cancelled" and "重复" in cancelled["error"]
    problem(site.decide(goal, "approve"), 409)
    problem(patch(site, goal, steps=[step("b")]), 409)
    ok(site.act(goal, "retry"))
    ok(site.decide(site.settled(goal), "approve"))
    assert site.settled(goal)["answer"] == 500
    problem(site.act(goal, "cancel"), 409)
    problem(site.act(goal, "retry"), 409)


def test_retry_raises_the_budgets_that_it_names_and_redoes_a_step(site, stage):
    stage.script(step="ok")
    goal = site.run(task("7"), max_model_calls=0, max_replans=0)
    assert "max_model_calls" in problem(site.act(goal, "retry", max_model_calls=-1), 422)
    ok(site.act(goal, "retry", max_model_calls=5))
    assert site.settled(goal)["answer"] == "ok"
    assert queries.record(stage.client.store, goal["id"]).max_replans == 0
    problem(site.act(goal, "retry", step="8"), 404)
    ok(site.act(goal, "retry", step="7"))
    assert site.settled(goal)["usage"]["model_calls"] == 2


def test_a_running_plan_is_patched(site, stage):
    goal = site.submit(step("first"), held("a", ["first"]), step("b", "email", ["a"], args={"to": "x"}))
    handle = stage.client.handle(goal["id"])
    until_held(handle, "a")
    faulty = [step("first"), step("a"), step("c", after=["c"]), step("d", after=["zz"])]
    faults = ok(patch(site, goal, steps=faulty), 422)["faults"]
    assert {fault["step"] for fault in faults} == {"first", "a", "c", "d"}
    assert "changes nothing" in problem(patch(site, goal), 422)
    assert (
        ok(patch(site, goal, steps=[step("c", args={"value": "${a}!"})], remove=["b"]))["plan_version"] == 2
    )
    release(handle, "a")
    assert site.settled(goal)["answer"] == "a!"
    assert done(handle) == ["echo", "hold", "echo"]


def test_a_plan_that_waits_for_approval_is_edited_and_stays_held(site, stage):
    goal = site.run(step("a", "email", args={"to": "wrong"}), approve_plan=True)
    steps = [step("a", "email", args={"to": "right"}), step("b", after=["a"], args={"value": 1})]
    edited = ok(patch(site, goal, {"version": 1}, steps=steps))
    assert edited["status"] == "waiting" and edited["waiting"][0]["id"] != goal["waiting"][0]["id"]
    assert "version 2" in problem(patch(site, goal, {"version": 1}, steps=steps), 409)
    ok(site.decide(edited, "approve"))
    assert site.settled(goal)["answer"] == 1
    assert done(stage.client.handle(goal["id"])) == ["email right", "echo"]


def test_replacing_a_blocked_step_ends_its_wait(site):
    goal = site.run(BIG_REFUND)
    ok(patch(site, goal, steps=[step("pay", "refund", args={"amount": 900})]))
    problem(site.decide(goal, "approve"), 409)
    assert site.settled(goal)["waiting"][0]["args"] == {"amount": 900}


def test_a_patch_cannot_reach_a_tool_that_the_goal_or_the_worker_lacks(site, stage):
    for tool in ("email", "no_such_tool"):
        goal = site.run(BIG_REFUND, tools=["refund"], max_replans=0)
        ok(patch(site, goal, steps=[step("pay", tool, args={"to": "x"})]))
        assert site.settled(goal)["steps"][0]["error_code"] == "unknown_tool"
        assert done(stage.client.handle(goal["id"])) == []


def test_removing_a_for_each_step_removes_its_items_too(site, stage):
    each = step("each", "refund", for_each="${amounts}", args={"amount": "${item}"})
    goal = site.run(step("amounts", args={"value": [500, 600]}), each)
    assert len(goal["waiting"]) == 2
    assert ok(patch(site, goal, remove=["each"]))["waiting"] == []
    assert site.settled(goal)["status"] == "completed"
    assert done(stage.client.handle(goal["id"])) == ["echo"]


def test_a_goal_with_no_plan_yet_cannot_be_patched(site):
    assert "queued" in problem(patch(site, site.submit(queue="idle"), steps=[step("a")]), 409)


def test_a_message_and_the_conversation(site):
    first = site.run(step("a", args={"value": "Hello"}))
    goal = site.run(step("a", "refund", args={"amount": 500}), follows=first["id"])
    path, key = f"/v1/goals/{goal['id']}", {"Idempotency-Key": "消息-1".encode()}
    for _ in range(2):
        sent = ok(site.post(f"{path}/messages", json={"text": "快点", "by": "li"}, headers=key))
    assert [(message["text"], message["read"]) for message in sent["messages"]] == [("快点", False)]
    turns = ok(site.get(f"{path}/conversation"))["goals"]
    assert [(turn["answer"], len(turn["messages"])) for turn in turns] == [("Hello", 0), (None, 1)]
    assert "`follows`" in problem(site.post(f"/v1/goals/{first['id']}/messages", json={"text": "Hi"}), 409)
    problem(site.post(f"{path}/messages", json={"text": " "}), 422)
    problem(site.post(f"{path}/messages", json={"text": "Hi"}, headers=OTHER), 404)
    problem(site.get(f"{path}/conversation", headers=OTHER), 404)
