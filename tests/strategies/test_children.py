"""What checks, fallbacks, assumptions, approvals and repairs mean for a step that has parts."""

import pytest

from goalq.testing import call
from tests.support.waiting import until
from tests.workers.harness import done, gates, release, statuses, step, task
from tests.workers.test_escalation import WIDER, long_enough, roles

MORE_TOOLS = (long_enough,)
SENDING = {
    "steps": [step("send", "email", args={"to": "ann"}), step("say", after=["send"], args={"value": "meh"})]
}
FAILING = {
    "steps": [step("a", args={"value": 1}), step("x", "fail"), step("z", args={"value": ["${a}", "${x}"]})]
}
BIG = task("big", expand=True)


def test_a_failed_check_has_the_result_corrected_without_running_the_children_again(stage):
    stage.script(planner=SENDING, reflector="Write more.", step="a whole paragraph")
    goal = stage.run({**BIG, "verify": "long_enough"})
    assert (goal.answer, roles(stage, goal)) == ("a whole paragraph", ["planner", "reflector", "step"])
    assert done(goal) == ["email ann", "echo"]
    mending = stage.calls(goal)[-1]
    assert all(text in mending.text for text in ("meh", "Too short", "Write more."))
    assert "email" not in mending.tools


@pytest.mark.parametrize("strategy", ["reflect", "tree"])
def test_a_goals_verify_checks_the_step_once_and_not_its_drafts_or_thoughts(stage, strategy):
    judges = {"critic": {"accept": True}, "evaluator": {"score": 1}, "verifier": {"passes": True}}
    stage.script(generator="text", proposer=["a"], step="text", **judges)
    goal = stage.run(task("a", strategy=strategy, expected_output="a text"), verify=True)
    assert [(r.step, r.body["temperature"]) for r in stage.calls(goal, "verifier")] == [("a", 0)]


def test_a_failed_child_brings_on_the_fallback_of_its_parent(stage):
    stage.script(planner=FAILING)
    goal = stage.run({**BIG, "fallback": {"tool": "echo", "args": {"value": "spare"}}})
    assert (goal.answer, roles(stage, goal), done(goal, "echo")) == ("spare", ["planner"], ["big:a", "big"])


def test_a_failed_child_of_an_optional_step_costs_no_replan(stage):
    stage.script(planner=FAILING)
    goal = stage.run({**BIG, "optional": True}, step("z", args={"value": ["${big}"]}))
    assert (goal.answer, goal.partial, roles(stage, goal)) == ([None], True, ["planner"])
    assert "the source is down" in goal.step("big").error


def test_a_child_can_report_that_what_its_parent_assumes_is_false(stage):
    def act(request):
        assert "the shop is open" in request.text
        return "closed" if request.turn else call("revise_plan", reason="it closed", disproves=True)

    stage.script(planner={"steps": [task("ask")]}, step=act, replanner={"remove": ["visit"]})
    goal = stage.run({**BIG, "assumes": "the shop is open"}, step("visit", after=["big"]))
    assert (goal.answer, statuses(goal)["visit"]) == ("closed", "skipped")
    assert WIDER in stage.calls(goal, "replanner")[0].text


def test_a_step_is_approved_once_before_it_is_planned_and_its_tools_keep_their_own_approvals(stage):
    stage.script(planner={"steps": [step("a"), step("pay", "refund", "a", args={"amount": 500})]})
    handle = stage.submit({**BIG, "approval": True})
    assert (handle.wait(60).waiting[0].step, stage.calls(handle)) == ("big", [])
    handle.approve("big")
    assert [wait.step for wait in handle.wait(60).waiting] == ["big:pay"]
    handle.approve("big:pay")
    assert handle.wait(60).answer == 500


def test_a_replanner_cannot_go_round_a_rejection_by_way_of_children(stage):
    stage.script(replanner={"steps": [BIG], "remove": ["a"]}, planner=SENDING)
    handle = stage.submit(step("a", "email", args={"to": "bob"}, approval=True))
    handle.wait(60)
    handle.reject("a")
    assert (handle.wait(60).waiting[0].step, done(handle)) == ("big:send", [])


SPARE = step("y", args={"value": 2})
REWIRED = step("big:z", args={"value": ["${big:a}", "${y}"]})


@pytest.mark.parametrize(
    "patch",
    [
        {"steps": [{**SPARE, "id": "big:x"}]},
        {"steps": [SPARE, REWIRED], "remove": ["big:x"]},
        {"steps": [SPARE, REWIRED]},
        {"steps": [SPARE, REWIRED, task("big", ["big:z"])], "remove": ["big:x"]},
        {"steps": [step("y", args={"value": ["${big:a}", 2]})], "remove": ["big:x", "big:z"]},
        {"steps": [step("big", args={"value": [1, 2]})]},
        {"steps": [step("y", args={"value": [1, 2]})], "remove": ["big"]},
    ],
)
def test_a_failed_child_is_repaired_in_one_call_however_the_patch_is_put(stage, patch):
    stage.script(planner=FAILING, replanner=patch)
    goal = stage.run(BIG)
    assert (goal.answer, roles(stage, goal)) == ([1, 2], ["planner", "replanner"])
    assert done(goal, "echo").count("big:a") == 1


def test_children_count_the_repairs_that_led_to_their_parent(stage):
    def replanner(request):
        if WIDER in request.text:
            return {"steps": [step("big")]}
        return {"steps": [{**BIG, "task": f"Try way {len(stage.model.requests)}"}]}

    stage.script(planner={"steps": [step("x", "fail")]}, replanner=replanner)
    goal = stage.run(BIG)
    assert goal.status == "completed"
    assert [WIDER in request.text for request in stage.calls(goal, "replanner")] == [False, False, True]


def test_a_repaired_critic_is_still_a_critic(stage):
    def critic(request):
        return {"accept": True} if "Judge again" in request.text else "no verdict"

    anew = {"id": "a:critique1", "task": "Judge again", "depends_on": ["a:draft1"]}
    stage.script(generator="draft", critic=critic, replanner={"steps": [anew]})
    goal = stage.run(task("a", strategy="reflect"))
    assert (goal.answer, len(stage.calls(goal, "generator"))) == ("draft", 1)
    assert "email" not in stage.calls(goal)[-1].tools


def test_retry_goes_on_from_the_failed_child(stage):
    stage.script(planner={"steps": [step("a"), step("x", "fail", "a", args={"times": 1})]})
    handle = stage.submit(BIG, max_replans=0)
    assert handle.wait(60).status == "failed"
    handle.retry()
    goal = handle.wait(60)
    assert (goal.answer, roles(stage, goal), done(goal)) == (
        "recovered",
        ["planner"],
        ["echo", "fail", "fail"],
    )


def test_a_redone_child_redoes_what_follows_it_and_keeps_the_other_children(stage):
    stage.script(planner={"steps": [step("a"), step("b", after="a")]})
    handle = stage.submit(BIG, step("z", after=["big"]))
    handle.wait(60)
    handle.retry("big:b")
    goal = handle.wait(60)
    assert (roles(stage, goal), done(goal, "echo")) == (["planner"], ["big:a", "big:b", "z", "big:b", "z"])


def test_a_replan_that_restates_a_step_under_way_does_not_start_it_again(stage):
    def generator(request):
        gates[request.goal_id, "x"].set()
        assert gates[request.goal_id, "draft"].wait(60)
        return "draft"

    essay = task("essay", strategy="reflect")
    stage.script(
        generator=generator, critic={"accept": True}, replanner={"steps": [essay, step("x")]}, answer="ok"
    )
    handle = stage.submit(essay, step("x", "hold", args={"gate": "x", "then_fail": True}))
    until(lambda: done(handle, "echo"))
    release(handle, "draft")
    assert roles(stage, handle.wait(60)) == ["generator", "replanner", "critic", "answer"]
