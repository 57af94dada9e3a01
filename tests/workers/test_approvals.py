import threading

import pytest

import goalq
from goalq.testing import call
from tests.support.waiting import until
from tests.workers.harness import done, held, release, statuses, step, task, until_status

SETTINGS = {"ask_user": True, "concurrency": 2}


def pay(id, amount, **fields):
    return step(id, "refund", args={"amount": amount}, **fields)


def test_a_person_sees_the_exact_arguments_and_the_call_runs_once_approved(stage):
    handle = stage.submit(
        step("a", args={"value": "ann"}), step("b", "email", args={"to": "${a}"}, approval=True)
    )
    goal = handle.wait(60)
    (wait,) = goal.waiting
    assert (goal.status, goal.step("b").status) == ("waiting", "blocked")
    assert (wait.kind, wait.step, wait.tool, wait.args) == ("approval", "b", "email", {"to": "ann"})
    assert done(handle) == ["echo"]
    handle.approve("b", by="operations")
    goal = handle.wait(60)
    assert (goal.answer, goal.waiting, goal.step("b").attempts) == ("sent to ann", [], 1)
    assert handle.transcript("b")[0].by == "operations"


def test_a_tools_rule_decides_by_its_arguments(stage):
    goal = stage.run(pay("small", 5), pay("large", 500))
    assert statuses(goal) == {"small": "completed", "large": "blocked"}


def test_edited_arguments_are_checked_and_then_used(stage):
    handle = stage.submit(pay("a", 500))
    handle.wait(60)
    handle.approve("a", args={"amount": "plenty"})
    (wait,) = handle.wait(60).waiting
    assert ("do not fit" in wait.reason, wait.args, done(handle)) == (True, {"amount": 500}, [])
    handle.approve(wait.id, args={"amount": 250})
    assert (handle.wait(60).answer, done(handle)) == (250, ["refund 250"])


def test_parallel_approvals_are_not_mixed_up_and_hold_no_thread(stage):
    handle = stage.submit(
        *(pay(name, amount) for name, amount in zip("abcd", (200, 300, 400, 500), strict=True)), max_replans=0
    )
    waits = {wait.step: wait for wait in handle.wait(60).waiting}
    assert {name: wait.args["amount"] for name, wait in waits.items()} == {
        "a": 200,
        "b": 300,
        "c": 400,
        "d": 500,
    }
    assert stage.run(step("other")).status == "completed"
    handle.approve(waits["c"].id)
    assert [wait.step for wait in handle.wait(60).waiting] == ["a", "b", "d"]
    assert done(handle) == ["refund 400"]


def test_a_second_click_cannot_approve_the_steps_next_call(stage):
    stage.script(step=lambda request: call("refund", amount=200 + request.turn))
    handle = stage.submit(task("a"))
    (first,) = handle.wait(60).waiting
    handle.approve(first.id)
    (second,) = handle.wait(60).waiting
    with pytest.raises(goalq.Conflict):
        handle.approve(first.id)
    assert (second.args, done(handle), len(stage.calls(handle))) == ({"amount": 201}, ["refund 200"], 2)


def test_a_rejection_is_an_observation_and_smaller_arguments_do_not_slip_through(stage):
    stage.script(
        step=lambda request: [call("refund", amount=500), call("refund", amount=50), "no refund"][
            request.turn
        ]
    )
    handle = stage.submit(task("a"))
    handle.wait(60)
    handle.reject("a", "not our customer")
    assert handle.wait(60).waiting[0].args == {"amount": 50}
    assert "not our customer" in stage.calls(handle)[1].observations[0]
    handle.reject("a")
    assert (handle.wait(60).answer, done(handle)) == ("no refund", [])


MAIL = step("a", "email", args={"to": "ann"}, approval=True)


@pytest.mark.parametrize(
    ("original", "patch"),
    [
        (MAIL, {"steps": [{**MAIL, "approval": False}]}),
        (MAIL, {"steps": [step("b", "email", args={"to": "Ann"})], "remove": ["a"]}),
        (MAIL, {"steps": [task("b")], "remove": ["a"]}),
        (pay("a", 500), {"steps": [pay("b", 50)], "remove": ["a"]}),
        (task("a", approval=True), {"steps": [step("b", "email", args={"to": "ann"})], "remove": ["a"]}),
    ],
    ids=["same id", "other arguments", "as a task", "under the threshold", "a task as a tool step"],
)
def test_no_replan_brings_a_rejected_call_back_unapproved(stage, original, patch):
    stage.script(replanner=patch, step=call("email", to="ann"))
    handle = stage.submit(original)
    handle.wait(60)
    handle.reject("a", "no")
    goal = handle.wait(60)
    assert (goal.status, goal.replans, goal.waiting[0].kind, done(handle)) == ("waiting", 1, "approval", [])


def test_a_replan_cannot_drop_the_approval_of_a_step_that_has_not_run(stage):
    stage.script(replanner={"steps": [step("b", "email", args={"to": "ann"})], "remove": ["x", "a"]})
    handle = stage.submit(step("x", "fail"), {**MAIL, "depends_on": ["x"]})
    assert (handle.wait(60).status, done(handle)) == ("waiting", ["fail"])


def test_an_approval_that_expires_is_a_rejection(stage):
    handle = stage.submit(pay("a", 500), approval_seconds=0.2, max_replans=0)
    until(lambda: handle.get().ended)
    goal = handle.get()
    assert (goal.status, goal.step("a").error_code, done(handle)) == ("failed", "rejected", [])
    assert "expired" in goal.error


def test_a_question_waits_for_its_answer(stage):
    stage.script(
        step=lambda request: (
            request.observations[0] if request.turn else call("ask_user", question="哪个城市？")
        )
    )
    handle = stage.submit(task("a"))
    (wait,) = handle.wait(60).waiting
    assert (wait.kind, wait.reason) == ("question", "哪个城市？")
    with pytest.raises(goalq.InvalidInput, match="question"):
        handle.approve("a")
    handle.answer("a", "杭州")
    assert handle.wait(60).answer == "杭州"


def test_a_decision_must_fit_its_wait(stage):
    handle = stage.submit(pay("a", 500), pay("b", 600))
    handle.wait(60)
    with pytest.raises(goalq.InvalidInput, match="not a question"):
        handle.answer("a", "yes")
    with pytest.raises(goalq.InvalidInput, match="outcome is unknown"):
        handle.approve("a", result=1)
    with pytest.raises(goalq.InvalidInput, match="name one"):
        handle.approve()
    with pytest.raises(goalq.Conflict, match="'c' does not wait"):
        handle.approve("c")
    assert len(handle.get().waiting) == 2


def test_a_goal_that_still_runs_shows_its_waits_without_being_waiting(stage):
    handle = stage.submit(pay("a", 500), held("b"))
    until_status(handle, "a", "blocked")
    assert handle.get().status == "running"
    assert handle.id in [goal.id for goal in stage.client.list(status="attention").goals]
    handle.approve("a")
    assert handle.id not in [goal.id for goal in stage.client.list(status="attention").goals]
    release(handle, "b")
    assert handle.wait(60).status == "completed"


@pytest.mark.parametrize(
    ("verdict", "status", "effects"), [("approve", "completed", ["echo"]), ("reject", "failed", [])]
)
def test_a_plan_can_wait_for_approval_before_any_step_runs(stage, verdict, status, effects):
    stage.script(planner={"steps": [step("a")]})
    handle = stage.client.submit("Plan it", approve_plan=True)
    goal = handle.wait(60)
    assert (goal.waiting[0].kind, statuses(goal), done(handle)) == ("plan", {"a": "pending"}, [])
    getattr(handle, verdict)("plan")
    assert (handle.wait(60).status, done(handle), len(stage.calls(handle))) == (status, effects, 1)


def test_a_repair_does_not_change_the_arguments_of_a_call_that_waits(stage):
    shown = threading.Event()
    stage.script(replanner=lambda _: shown.wait(60) and {"steps": [pay("a", 90)]})
    waits = step("pay", soft_depends_on=["a"], args={"value": "${a}"}, approval=True)
    handle = stage.submit(step("a", "fail"), waits, step("after", after=["a"]))
    until_status(handle, "pay", "blocked")
    shown.set()
    until_status(handle, "a", "blocked")  # The repair's refund is not in the plan.
    handle.approve("a")
    assert [wait.args.get("value") for wait in handle.wait(60).waiting] == [None]
    handle.approve("pay")
    goal = handle.wait(60)
    assert (goal.status, goal.step("a").result, goal.step("pay").result) == ("completed", 90, None)
