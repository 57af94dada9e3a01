import pytest

import goalq
from goalq.testing import call
from tests.support.waiting import until
from tests.workers.harness import (
    done,
    gates,
    held,
    note,
    release,
    statuses,
    step,
    task,
    until_held,
    until_status,
)


@goalq.tool(effect="idempotent", retries=2)
def flaky(times: int):
    """Fail the first few times."""
    if note(f"key {goalq.current_call().idempotency_key}") <= times:
        raise ConnectionError("reset")
    return "through"


@goalq.tool
def charge(how: str):
    """Take money, and fail the first time."""
    if how == "declined" and note("declined") == 1:
        raise goalq.NothingHappened("the card was declined")
    if note("charged") == 1 and how == "late":
        raise ConnectionError("the receipt was lost")
    return "charged"


@goalq.tool(timeout=0.2)
def wire():
    """Send money, slowly the first time."""
    if note("wired") == 1:
        gates[goalq.current_call().goal_id].wait(60)
    return "wired"


MORE_TOOLS = (flaky, charge, wire)
SETTINGS = {"concurrency": 4}


def test_cancel_starts_nothing_new_and_stops_a_running_step_at_its_next_call(stage):
    stage.script(
        step=lambda request: "done" if request.turn else [call("hold", gate="g"), call("email", to="a")]
    )
    handle = stage.submit(task("a"), step("b", after="a"))
    until_held(handle, "a")
    handle.cancel()
    assert handle.wait(1).status == "cancelled"
    release(handle, "g")
    until_status(handle, "a", "skipped")
    assert (done(handle), len(stage.calls(handle))) == (["hold"], 1)
    assert list(handle.events())[-1].type == "goal.cancelled"

    handle.retry()
    assert handle.wait(60).status == "completed"
    assert (done(handle), len(stage.calls(handle))) == (["hold", "email a", "echo"], 2)


def test_cancel_ends_waits_and_may_be_repeated_but_not_after_another_end(stage):
    handle = stage.submit(step("a", approval=True))
    (wait,) = handle.wait(60).waiting
    handle.cancel()
    handle.cancel()
    assert handle.get().waiting == []
    with pytest.raises(goalq.Conflict):
        handle.approve(wait.id)
    with pytest.raises(goalq.Conflict, match="already completed"):
        stage.client.handle(stage.run(step("a")).id).cancel()


def test_retry_goes_on_from_the_failure_and_the_stream_goes_on_too(stage):
    handle = stage.submit(
        step("a"), step("x", "fail", "a", args={"times": 1}), step("z", after="x"), max_replans=0
    )
    assert handle.wait(60).status == "failed"
    handle.retry()
    goal = handle.wait(60)
    assert (goal.status, goal.error, goal.step("x").error, goal.step("x").attempts) == (
        "completed",
        None,
        None,
        2,
    )
    assert done(handle) == ["echo", "fail", "fail", "echo"]
    ends = [event.type for event in handle.events() if event.type in ("goal.failed", "goal.completed")]
    assert ends == ["goal.failed", "goal.completed"]


def test_retry_of_a_step_redoes_it_and_its_descendants_but_sends_no_email_twice_unasked(stage):
    handle = stage.submit(
        step("a"), step("b", after="a"), step("c"), step("d", "email", "bc", args={"to": "x"})
    )
    handle.wait(60)
    with pytest.raises(goalq.Conflict, match="no failure"):
        handle.retry()
    with pytest.raises(goalq.NotFound, match="'nope'"):
        handle.retry("nope")
    handle.retry("b")
    goal = handle.wait(60)
    assert (goal.status, goal.answer, goal.step("d").result) == ("waiting", None, None)
    assert (sorted(done(handle, "echo")), done(handle, "email x")) == (["a", "b", "b", "c"], ["d"])
    handle.approve("d")
    assert (handle.wait(60).status, done(handle, "email x")) == ("completed", ["d", "d"])


def test_retry_plans_again_when_planning_failed(stage):
    stage.script(planner="I cannot.")
    handle = stage.client.submit("Plan it", strategy="plan")
    assert handle.wait(60).status == "failed"
    stage.script(planner={"steps": [step("a", args={"value": 1})]})
    handle.retry()
    assert handle.wait(60).answer == 1


def test_a_tools_retries_keep_its_idempotency_key_and_cost_no_attempt(stage):
    handle = stage.submit(step("a", "flaky", args={"times": 2}))
    goal = handle.wait(60)
    assert (goal.answer, goal.step("a").attempts, len(done(handle)), len(set(done(handle)))) == (
        "through",
        1,
        3,
        1,
    )
    assert stage.run(step("a", "flaky", args={"times": 3}), max_replans=0).status == "failed"


@pytest.mark.parametrize(("own", "of_goal"), [({"retries": 2}, {}), ({}, {"step_retries": 2})])
def test_a_steps_retries_come_before_a_replan(stage, own, of_goal):
    goal = stage.run(step("a", "fail", args={"times": 2}, **own), **of_goal)
    assert (goal.answer, goal.step("a").attempts, goal.replans) == ("recovered", 3, 0)


def test_a_retried_task_is_told_why_it_failed_and_what_it_already_did(stage):
    def model(request):
        if "last attempt failed" in request.text:
            return "done"
        return call("give_up", reason="muddled") if request.turn else call("email", to="ann")

    stage.script(step=model)
    goal = stage.run(task("a", retries=1))
    assert goal.answer == "done"
    assert all(part in stage.calls(goal)[-1].text for part in ("muddled", '"ann"'))


def test_a_retry_does_not_repeat_a_payment_that_raised(stage):
    handle = stage.submit(step("a", "charge", args={"how": "late"}, retries=1))
    assert (handle.wait(60).waiting[0].kind, done(handle)) == ("approval", ["charged"])


def test_a_payment_that_says_nothing_happened_is_retried(stage):
    handle = stage.submit(step("a", "charge", args={"how": "declined"}, retries=1))
    assert (handle.wait(60).answer, done(handle, "charged")) == ("charged", ["a"])


def test_a_persons_retry_repeats_the_call_that_they_saw_fail(stage):
    handle = stage.submit(step("a", "charge", args={"how": "late"}), max_replans=0)
    assert handle.wait(60).status == "failed"
    handle.retry()
    assert handle.wait(60).answer == "charged"


@pytest.mark.parametrize(("decision", "answer", "calls"), [({}, "wired", 2), ({"result": None}, None, 1)])
def test_an_unsafe_call_that_times_out_has_an_unknown_outcome(stage, decision, answer, calls):
    handle = stage.submit(step("a", "wire", retries=3))
    (wait,) = handle.wait(60).waiting
    assert (wait.kind, wait.tool, done(handle)) == ("unknown_outcome", "wire", ["wired"])
    handle.approve("a", **decision)
    goal = handle.wait(60)
    assert (goal.status, goal.answer, len(done(handle))) == ("completed", answer, calls)


def test_hung_tools_do_not_use_up_the_workers_threads(stage):
    goal = stage.run(*(held(f"s{index}") for index in range(9)), step_timeout_seconds=0.3, max_replans=0)
    assert {report.error_code for report in goal.steps} == {"step_timeout"}
    assert stage.run(step("a")).status == "completed"


def test_a_steps_timeout_covers_a_model_that_hangs(stage):
    stage.script(step=lambda request: gates["model"].wait(60) and "late")
    goal = stage.run(task("a", timeout_seconds=0.5), max_replans=0)
    assert goal.step("a").error_code == "step_timeout"


def test_the_deadline_runs_while_the_goal_waits_and_a_retry_can_extend_it(stage):
    handle = stage.submit(step("a", approval=True), deadline_seconds=0.5)
    until(lambda: handle.get().ended)
    goal = handle.get()
    assert (goal.status, goal.error_code, goal.waiting) == ("failed", "deadline_exceeded", [])
    handle.retry(deadline_seconds=600)
    handle.wait(60)
    handle.approve("a")
    assert handle.wait(60).status == "completed"


def test_max_parallel_holds_steps_back_in_the_plans_order(stage):
    handle = stage.submit(*(held(name) for name in "abcd"), max_parallel=2)
    until_held(handle, "a", "b")
    assert stage.run(step("other")).status == "completed"
    release(handle, "b")
    until_held(handle, "c")
    assert statuses(handle.get()) == {
        "a": "in_progress",
        "b": "completed",
        "c": "in_progress",
        "d": "pending",
    }
    for name in "acd":
        release(handle, name)
    assert handle.wait(60).status == "completed"
