"""Steps start while the planner is still writing."""

import json

import pytest

from goalq.testing import call
from tests.support.waiting import until
from tests.workers.harness import done, held, release, statuses, step, task, until_held, until_status
from tests.workers.streaming_planner import Writer, in_turn, start


def awaits_plan(handle, step_id):
    def paused():
        goal = handle.get()
        return statuses(goal).get(step_id) == "pending" and goal.step(step_id).attempts

    until(paused, f"{step_id} to wait for the plan")


def test_steps_run_in_order_before_the_plan_is_whole(stage):
    first = [step("a", args={"value": "茶}"}), step("b", args={"value": "${a}"}), task("c", ["b"])]
    writer = Writer(first, [step("d", args={"value": "${c}"})])
    handle = start(stage, writer, step="thought")
    until_status(handle, "c", "completed")
    assert handle.get().status == "planning"
    writer.go_on.set()
    goal = handle.wait(60)
    assert (goal.status, goal.answer, goal.plan_version) == ("completed", "thought", 1)
    assert goal.step("b").result == "茶}"
    assert done(handle, "echo") == ["a", "b", "d"]
    assert (goal.usage.model_calls, goal.usage.estimated) == (2, False)


def test_a_plan_whose_steps_have_all_started_still_ends(stage):
    writer = Writer([step("a", args={"value": 1})])
    handle = start(stage, writer)
    until_status(handle, "a", "completed")
    writer.go_on.set()
    assert handle.wait(60).answer == 1


def test_calls_with_an_effect_and_questions_to_people_wait_for_the_whole_plan(stage):
    tools = {"mail": call("email", to="bo"), "pay": call("refund", amount=500)}
    writer = Writer([step("direct", "email", args={"to": "al"}), task("mail"), task("pay")])
    handle = start(stage, writer, step=lambda request: "sent" if request.turn else tools[request.step])
    awaits_plan(handle, "mail")
    awaits_plan(handle, "pay")
    assert (done(handle), handle.get().waiting) == ([], [])
    writer.go_on.set()
    goal = handle.wait(60)
    assert [(wait.step, wait.kind) for wait in goal.waiting] == [("pay", "approval")]
    assert sorted(done(handle)) == ["email al", "email bo"]
    assert goal.step("mail").attempts == 1
    assert len([r for r in stage.calls(goal, "step") if r.step == "mail"]) == 2


def test_a_faulty_plan_keeps_the_early_work_that_still_fits(stage):
    same, changed = step("same", args={"value": 1}), step("changed", args={"value": 2})
    after = step("after", args={"value": "${changed}"})
    dropped = step("dropped", "fail", optional=True)
    writer = Writer(
        [same, changed, after, dropped, held("slow"), task("mail")], [step("bad", "no_such_tool")]
    )
    last = step("last", args={"value": ["${same}", "${after}", "${slow}"]})
    corrected = [same, step("changed", args={"value": 3}), after, step("slow", args={"value": 4}), last]
    handle = start(stage, in_turn(writer, lambda _: {"steps": corrected}), step=call("email", to="bo"))
    for name, status in {"same": "completed", "after": "completed", "dropped": "failed"}.items():
        until_status(handle, name, status)
    until_held(handle, "slow")
    awaits_plan(handle, "mail")
    writer.go_on.set()
    goal = handle.wait(60)
    release(handle, "slow")
    assert (goal.status, goal.answer, goal.partial, goal.replans) == ("completed", [1, 3, 4], False, 0)
    assert sorted(done(handle, "echo")) == ["after", "after", "changed", "changed", "last", "same", "slow"]
    assert statuses(goal)["mail"] == statuses(goal)["dropped"] == "skipped"
    assert "email bo" not in done(handle)


def test_an_early_failure_is_replanned_once_the_plan_is_whole(stage):
    writer = Writer([step("a", "fail")], [step("b", args={"value": "${a}"})])
    handle = start(stage, writer, replanner={"steps": [step("a", args={"value": 7})]})
    until_status(handle, "a", "failed")
    writer.go_on.set()
    goal = handle.wait(60)
    assert (goal.answer, goal.replans) == (7, 1)
    assert '"b"' in stage.calls(goal, "replanner")[0].text


def test_a_plan_that_never_passes_stops_its_early_steps_and_can_be_retried(stage):
    writer = Writer([step("a"), held("b")], [step("bad", "no_such_tool")])
    handle = start(stage, in_turn(writer, lambda _: "no", lambda _: "no"), {"strategy": "plan"})
    until_status(handle, "a", "completed")
    until_held(handle, "b")
    writer.go_on.set()
    assert handle.wait(60).error_code == "invalid_plan"
    release(handle, "b")
    stage.script(planner={"steps": [step("a"), step("c", after=["a"], args={"value": 5})]})
    handle.retry()
    assert handle.wait(60).answer == 5
    assert done(handle, "echo") == ["a", "c"]


def test_a_reply_that_breaks_off_is_asked_for_again_and_its_early_work_kept(stage):
    writer, plan = Writer([step("a")]), {"steps": [step("a"), step("b", after=["a"], args={"value": 2})]}

    def broken(request):
        for piece in writer(request):
            if piece == writer.end:
                stage.script(planner=plan)
                raise ConnectionError
            yield piece

    handle = start(stage, broken)
    until_status(handle, "a", "completed")
    writer.go_on.set()
    assert handle.wait(60).answer == 2
    assert done(handle, "echo") == ["a", "b"]


def test_cancel_while_the_plan_arrives_starts_nothing_more(stage):
    writer = Writer([step("a")], [step("b")])
    handle = start(stage, writer)
    until_status(handle, "a", "completed")
    handle.cancel()
    writer.go_on.set()
    until(lambda: handle.get().usage.model_calls == 1, "the reply to be recorded")
    assert (handle.get().status, done(handle, "echo")) == ("cancelled", ["a"])


def test_what_the_model_only_thinks_is_not_started(stage):
    thinking = f'<think>{json.dumps({"steps": [step("thought")]})}</think>\n```json\n{{"steps":['
    writer = Writer([step("a")], opening=thinking)
    handle = start(stage, writer)
    until_status(handle, "a", "completed")
    writer.go_on.set()
    assert list(statuses(handle.wait(60))) == ["a"]


def test_under_a_budget_only_tool_steps_start_early(stage):
    writer = Writer([task("think"), step("a")])
    handle = start(stage, writer, {"max_model_calls": 5}, step="done")
    until_status(handle, "a", "completed")
    assert list(statuses(handle.get())) == ["a"]
    writer.go_on.set()
    assert handle.wait(60).status == "completed"


def test_a_plan_that_needs_approval_is_not_streamed(stage):
    goal = start(stage, {"steps": [step("a")]}, {"approve_plan": True}).wait(60)
    assert "stream" not in stage.calls(goal, "planner")[0].body
    assert statuses(goal) == {"a": "pending"}


def each(*items, tool="echo", id="a"):
    return step(id, tool, args={"value" if tool == "echo" else "to": "${item}"}, for_each=list(items))


def test_the_items_of_a_written_list_start_early_unless_they_have_an_effect(stage):
    last = step("last", args={"value": ["${a}", "${mail}"]})
    writer = Writer([each("茶", 2), each("al", "bo", tool="email", id="mail")], [last])
    handle = start(stage, writer)
    until_status(handle, "a", "completed")
    assert (handle.get().status, done(handle)) == ("planning", ["echo", "echo"])
    writer.go_on.set()
    goal = handle.wait(60)
    assert goal.answer == [["茶", 2], ["sent to al", "sent to bo"]]
    assert sorted(done(handle, "echo")) == ["a:0", "a:1", "last"]


@pytest.mark.parametrize(
    ("corrected", "answer", "again"),
    [
        ([each(1, 2)], [1, 2], []),
        ([each(True, 2, 3)], [True, 2, 3], ["a:0", "a:2"]),
        ([each(1)], [1], []),
        ([step("a", args={"value": 9})], 9, ["a"]),
        ([step("a:0", args={"value": 9}), each("${a:0}", 2)], [9, 2], ["a(2):0", "a(2):1", "a:0"]),
    ],
)
def test_a_corrected_list_keeps_the_items_that_still_fit(stage, corrected, answer, again):
    writer = Writer([each(1, 2)], [step("bad", "no_such_tool")])
    handle = start(stage, in_turn(writer, lambda _: {"steps": corrected}))
    until_status(handle, "a", "completed")
    writer.go_on.set()
    goal = handle.wait(60)
    assert (json.dumps(goal.answer), goal.partial) == (json.dumps(answer), False)
    assert sorted(done(handle, "echo")[2:]) == again


def test_a_list_that_failed_before_the_plan_was_whole_is_repaired_afterwards(stage):
    failing = step("a", "fail", args={"times": "${item}"}, for_each=[0, 99])
    writer = Writer([failing], [step("last", args={"value": "${a}"})])
    handle = start(stage, writer, replanner={"steps": [failing | {"for_each": [0, -1]}]})
    until_status(handle, "a", "failed")
    writer.go_on.set()
    goal = handle.wait(60)
    assert (goal.answer, goal.replans, len(done(handle, "fail"))) == (["recovered"] * 2, 1, 3)
