import pytest

from goalq.testing import call
from tests.support.waiting import until
from tests.workers.harness import done, held, release, statuses, step, task, until_held, until_status

PLANS = {
    "chain": [step("a"), step("x", "fail", "a"), step("z", after="x")],
    "group": [step("a"), step("b", after="a"), step("x", "fail", "a"), step("z", after="bx")],
    "chord body": [step("a"), step("b"), step("x", "fail", "ab"), step("z", after="x")],
}


@pytest.mark.parametrize("where", PLANS)
def test_a_failure_leads_to_one_replan_and_a_completed_goal(stage, where):
    needs = next(part["depends_on"] for part in PLANS[where] if part["id"] == "x")
    stage.script(replanner={"steps": [step("x", after=needs, args={"value": "mended"})]})
    handle = stage.submit(*PLANS[where])
    goal = handle.wait(60)
    assert (goal.status, goal.replans, goal.step("x").result) == ("completed", 1, "mended")
    assert sorted(done(handle, "echo")) == sorted(part["id"] for part in PLANS[where])
    (request,) = stage.calls(goal)
    assert request.role == "replanner"
    assert "the source is down" in request.text


def test_two_failures_at_once_lead_to_one_replan(stage):
    stage.script(replanner={"steps": [step("x"), step("y")]})
    handle = stage.submit(
        *(step(name, "hold", args={"gate": "g", "then_fail": True}) for name in "xy"), step("z", after="xy")
    )
    until_held(handle, "x", "y")
    release(handle, "g")
    goal = handle.wait(60)
    assert (goal.status, goal.replans) == ("completed", 1)


def test_a_failure_during_a_replan_gets_the_next_one(stage):
    def replanner(request):
        if len(stage.calls(handle)) == 1:
            release(handle, "y")
            until_status(handle, "y", "failed")
            return {"steps": [step("x")]}
        return {"steps": [step("y")]}

    stage.script(replanner=replanner)
    handle = stage.submit(held("x", then_fail=True), held("y", then_fail=True), step("z", after="xy"))
    release(handle, "x")
    goal = handle.wait(60)
    assert (goal.status, goal.replans, len(stage.calls(goal))) == ("completed", 2, 2)


def test_other_branches_run_on_while_the_replanner_thinks(stage):
    def replanner(request):
        release(handle, "a")
        until_status(handle, "b", "completed")
        return {"steps": [step("y"), step("z", after="by")], "remove": ["x"]}

    stage.script(replanner=replanner)
    handle = stage.submit(held("a"), step("b", after="a"), held("x", then_fail=True), step("z", after="bx"))
    release(handle, "x")
    goal = handle.wait(60)
    assert statuses(goal) == {
        "a": "completed",
        "b": "completed",
        "x": "skipped",
        "z": "completed",
        "y": "completed",
    }
    assert done(handle, "echo") == ["b", "y", "z"]


def test_a_patch_that_the_run_overtakes_goes_back_to_the_model(stage):
    def replanner(request):
        if request.turn:
            return {"steps": [step("x")]}
        release(handle, "a")
        until_status(handle, "b", "completed")
        return {"steps": [step("x"), step("b", args={"value": "too late"})]}

    stage.script(replanner=replanner)
    handle = stage.submit(held("a"), step("b", after="a"), held("x", then_fail=True))
    release(handle, "x")
    goal = handle.wait(60)
    assert (goal.status, goal.replans, goal.step("b").result) == ("completed", 1, None)
    assert len(stage.calls(goal)) == 2


def test_spent_replans_fail_the_goal_with_the_cause_and_its_partial_results(stage):
    stage.script(
        replanner=lambda request: {
            "steps": [step("x", "fail", "a", args={"times": 99 + len(stage.model.requests)})]
        }
    )
    goal = stage.run(
        step("a", args={"value": 7}), step("x", "fail", "a"), step("z", after="x"), max_replans=2
    )
    assert (goal.status, goal.error_code, goal.replans) == ("failed", "replans_exhausted", 2)
    assert "the source is down" in goal.error
    assert (goal.step("a").result, goal.step("z").status) == (7, "skipped")


def test_a_replanner_may_give_up(stage):
    stage.script(replanner={"give_up": "no other source exists"})
    goal = stage.run(step("x", "fail"))
    assert (goal.status, goal.error_code) == ("failed", "gave_up")
    assert "no other source exists" in goal.error
    assert "the source is down" in goal.error


@pytest.mark.parametrize(("on_failure", "later"), [("finish", "completed"), ("stop", "skipped")])
def test_siblings_finish_or_stop_when_a_goal_fails(stage, on_failure, later):
    steps = [held("a"), step("b", after="a"), held("x", then_fail=True)]
    handle = stage.submit(*steps, max_replans=0, on_failure=on_failure)
    until_held(handle, "a", "x")
    release(handle, "x")
    until(lambda: len(handle.transcript(job="replan")) if handle.get().step("x").error else 0)
    if on_failure == "stop":
        assert handle.wait(60).status == "failed"
    release(handle, "a")
    until_status(handle, "a", "completed")
    goal = handle.wait(60)
    assert (goal.status, goal.step("b").status) == ("failed", later)


def test_an_optional_step_lets_its_dependants_go_on_and_tells_them(stage):
    stage.script(step="noted", answer="joined")
    goal = stage.run(step("x", "fail", optional=True), step("b", args={"value": ["${x}"]}), task("c", "x"))
    assert (goal.status, goal.partial, goal.replans, goal.step("b").result) == ("completed", True, 0, [None])
    assert "the source is down" in stage.calls(goal, "step")[0].text


def test_a_soft_dependant_goes_on_while_a_hard_one_waits_for_the_repair(stage):
    def replanner(request):
        until_status(handle, "soft", "completed")
        return {"steps": [step("x", args={"value": 1})]}

    stage.script(replanner=replanner)
    soft = step("soft", args={"value": "${x}"}, soft_depends_on=["x"])
    handle = stage.submit(held("x", then_fail=True), soft, step("hard", args={"value": "${x}"}))
    release(handle, "x")
    goal = handle.wait(60)
    assert (goal.answer, goal.partial) == ({"soft": None, "hard": 1}, True)


def test_a_failure_with_soft_dependants_alone_costs_no_replan(stage):
    goal = stage.run(step("x", "fail"), step("soft", soft_depends_on=["x"], args={"value": "ok"}))
    assert (goal.status, goal.answer, goal.partial, stage.calls(goal)) == ("completed", "ok", True, [])


@pytest.mark.parametrize("decision", ["answer", "retry", "reject"])
def test_a_goal_out_of_replans_can_wait_for_a_person(stage, decision):
    stage.script(replanner={"steps": [step("x")]})
    handle = stage.submit(step("x", "fail", args={"times": 1}), max_replans=0, on_exhausted="ask")
    (wait,) = handle.wait(60).waiting
    assert (wait.kind, wait.step) == ("plan", "x")
    assert "the source is down" in wait.reason
    if decision == "answer":
        handle.answer(wait.id, "use the mirror")
        assert handle.wait(60).status == "completed"
        assert "use the mirror" in stage.calls(handle)[0].text
    elif decision == "retry":
        handle.retry()
        goal = handle.wait(60)
        assert (goal.answer, goal.waiting, stage.calls(goal)) == ("recovered", [], [])
    else:
        handle.reject("x")
        assert handle.wait(60).status == "failed"


def test_the_replanner_and_its_steps_are_told_of_unsafe_calls_and_a_repeat_needs_approval(stage):
    def act(request):
        if not request.turn:
            return call("email", to="ann")
        return call("give_up", reason="lost track") if request.step == "a" else "done"

    stage.script(step=act, replanner={"steps": [task("b")], "remove": ["a"]})
    handle = stage.submit(task("a"))
    (wait,) = handle.wait(60).waiting
    assert (wait.kind, wait.step, wait.tool, wait.args) == ("approval", "b", "email", {"to": "ann"})
    assert done(handle) == ["email ann"]
    assert all('"ann"' in request.text for request in stage.calls(handle)[-2:])
    handle.reject("b", "once is enough")
    assert (handle.wait(60).status, done(handle)) == ("completed", ["email ann"])
    assert [effect.outcome for effect in handle.effects() if effect.step == "a"] == ["returned"]
