"""Verification, and the tiers of repair."""

import pytest

import goalq
from goalq.testing import call
from tests.workers.harness import done, note, statuses, step, task


@goalq.tool(effect="read")
def long_enough(result: str, expected: str | None) -> bool | str:
    """Check a text's length."""
    return len(result) >= 10 or f"Too short for {expected}."


@goalq.tool(effect="read")
def survey(disproves: bool = False) -> int:
    """Count the replies."""
    note("survey")
    goalq.revise_plan("only 3 replies: not enough data", disproves)
    return 3


@goalq.tool(effect="read")
def as_told(result):
    """Give the result itself as the verdict."""
    return result


MORE_TOOLS = (long_enough, survey, as_told)
WIDER = "Plan all that remains anew"


def roles(stage, goal):
    return [request.role for request in stage.calls(goal)]


def test_a_failed_check_retries_the_step_with_a_written_reflection(stage):
    stage.script(
        step=lambda request: "a whole paragraph" if "Write more next time" in request.text else "meh",
        reflector="Write more next time.",
    )
    goal = stage.run(task("a", expected_output="a paragraph", verify="long_enough"))
    assert (goal.answer, goal.step("a").attempts, goal.replans) == ("a whole paragraph", 2, 0)
    assert roles(stage, goal) == ["step", "reflector", "step"]
    assert all("Too short for a paragraph" in request.text for request in stage.calls(goal)[1:])
    assert "${" not in stage.calls(goal, "reflector")[0].text


def test_a_model_checks_on_request_and_poor_quality_replans_after_two_corrections(stage):
    stage.script(
        step="meh",
        verifier={"fault": "no figures", "passes": False},
        reflector="Add figures.",
        replanner={"steps": [step("a", args={"value": "figures"})]},
    )
    assert roles(stage, stage.run(task("a", expected_output="figures"))) == ["step"]
    goal = stage.run(task("a", expected_output="figures"), verify=True)
    assert goal.answer == "figures"
    assert roles(stage, goal) == ["step", "verifier", "reflector"] * 2 + ["step", "verifier", "replanner"]
    assert "no figures" in stage.calls(goal)[-1].text


def test_a_wrong_format_replans_after_one_correction_and_a_tool_error_at_once(stage):
    stage.script(step="no JSON", replanner={"steps": [step("a")]})
    assert roles(stage, stage.run(task("a", output_schema={"type": "object"}))) == [
        "step",
        "step",
        "replanner",
    ]
    handle = stage.submit(step("a", "fail"))
    assert (roles(stage, handle.wait(60)), done(handle)) == (["replanner"], ["fail", "echo"])


def test_a_tool_steps_failed_check_goes_straight_to_the_replanner(stage):
    goal = stage.run(step("a", args={"value": "short"}, verify="long_enough"), max_replans=0)
    assert (goal.step("a").error_code, goal.step("a").attempts, stage.calls(goal)) == ("poor_quality", 1, [])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"verify": "long_enuff"}, "long_enough"),
        ({"verify": "email"}, "must be a read tool"),
        ({"fallback": {"tool": "ecko"}}, "fallback that calls an unknown tool"),
    ],
)
def test_checkers_and_fallbacks_are_checked_with_the_plan(stage, fields, cause):
    goal = stage.run(step("a", **fields))
    assert goal.error_code == "invalid_plan"
    assert cause in goal.error


@pytest.mark.parametrize(
    ("fallback", "cause"),
    [({}, "neither a task nor a tool"), ({"tool": "echo", "args": {"value": "${b}"}}, "does not depend on")],
)
def test_a_fallback_that_could_not_run_is_refused_at_once(stage, fallback, cause):
    with pytest.raises(goalq.InvalidPlan, match=cause):
        stage.submit(step("a", fallback=fallback), step("b"))


def test_a_fallback_is_used_with_no_model_call_and_no_replan(stage):
    risky = step("x", "fail", "a", risk="may be down", fallback={"tool": "echo", "args": {"value": "${a}"}})
    goal = stage.run(step("a", args={"value": 7}), risky, step("z", args={"value": "${x}"}), max_replans=0)
    assert (goal.answer, goal.replans, goal.partial, stage.calls(goal)) == (7, 0, False, [])


def test_a_fallback_does_not_go_round_a_rejection(stage):
    fallback = {"tool": "email", "args": {"to": "ann"}}
    handle = stage.submit(step("a", "refund", args={"amount": 5}, approval=True, fallback=fallback))
    handle.wait(60)
    handle.reject("a")
    assert (handle.wait(60).waiting[0].tool, done(handle)) == ("email", [])


def test_after_two_failed_local_repairs_all_that_remains_is_replanned(stage):
    def replanner(request):
        if WIDER in request.text:
            return {"steps": [step("y")], "remove": ["x", "z"]}
        return {"steps": [step("x", "fail", args={"times": 99 + len(stage.model.requests)})]}

    stage.script(replanner=replanner)
    goal = stage.run(step("x", "fail"), step("z", after="x"))
    assert (goal.status, [WIDER in request.text for request in stage.calls(goal)]) == (
        "completed",
        [False, False, True],
    )


def test_a_patch_that_repeats_a_failed_one_is_refused_even_under_new_ids(stage):
    def replanner(request):
        if request.turn:
            return {"steps": [step("y")]}
        first = '"y"' not in request.text
        return {
            "steps": [step("y" if first else "w", "fail", args={"times": 9})],
            "remove": ["x" if first else "y"],
        }

    stage.script(replanner=replanner)
    handle = stage.submit(step("x", "fail"))
    goal = handle.wait(60)
    assert (goal.status, goal.replans, done(handle, "fail")) == ("completed", 2, ["x", "y"])
    assert "tried before" in stage.calls(goal)[-1].text


@pytest.mark.parametrize("disproves", [False, True])
def test_a_step_that_finds_something_new_can_have_steps_added_before_its_dependants(stage, disproves):
    stage.script(replanner={"steps": [step("more"), step("z", after=["a", "more"])], "remove": ["needless"]})
    first = step("a", "survey", args={"disproves": disproves})
    handle = stage.submit(first, step("needless", after="a"), step("z", after="a"))
    goal = handle.wait(60)
    assert (goal.status, goal.replans, goal.step("a").result) == ("completed", 1, 3)
    assert (done(handle, "survey"), done(handle, "echo")) == (["a"], ["more", "z"])
    assert "not enough data" in stage.calls(goal)[0].text
    assert (WIDER in stage.calls(goal)[0].text) == disproves


@pytest.mark.parametrize(("max_replans", "reply"), [(0, None), (3, {"steps": []}), (3, "no idea")])
def test_a_request_that_is_not_met_leaves_the_plan_to_run(stage, max_replans, reply):
    stage.script(replanner=reply)
    goal = stage.run(step("a", "survey"), step("z", args={"value": "${a}"}), max_replans=max_replans)
    assert (goal.status, goal.answer, goal.plan_version) == ("completed", 3, 1)


def test_a_model_can_report_that_an_assumption_is_false(stage):
    def act(request):
        assert ("revise_plan" in request.tools) == (request.step == "a")
        if request.step == "a" and not request.turn:
            assert "the shop is open" in request.text
            return call("revise_plan", reason="it closed in May", disproves=True)
        return "done"

    stage.script(step=act, replanner={"steps": [task("y", "a")], "remove": ["z"]})
    goal = stage.run(task("a", assumes="the shop is open"), task("z", "a"))
    assert statuses(goal) == {"a": "completed", "z": "skipped", "y": "completed"}
    assert WIDER in stage.calls(goal, "replanner")[0].text


@pytest.mark.parametrize(("risky", "next_"), [({"optional": True}, {}), ({}, {"soft_depends_on": ["x"]})])
def test_a_fallback_is_tried_before_dependants_go_on_without_the_step(stage, risky, next_):
    first = step("x", "fail", fallback={"tool": "echo", "args": {"value": 7}}, **risky)
    goal = stage.run(first, step("z", args={"value": "${x}"}, **next_))
    assert (goal.answer, goal.partial) == (7, False)


def test_a_fallback_that_fails_too_goes_to_the_replanner(stage):
    stage.script(replanner={"give_up": "no source is left"})
    goal = stage.run(step("x", "fail", fallback={"tool": "fail"}))
    assert (goal.error_code, done(goal), roles(stage, goal)) == ("gave_up", ["fail", "fail"], ["replanner"])


def test_a_repair_cannot_pass_a_check_by_leaving_it_out(stage):
    stage.script(step="meh", reflector="More.", replanner={"steps": [step("a", args={"value": "meh"})]})
    goal = stage.run(task("a", verify="long_enough"), max_replans=1)
    assert (goal.status, goal.step("a").tool, goal.step("a").error_code) == ("failed", "echo", "poor_quality")


@pytest.mark.parametrize(
    ("said", "passes"), [(True, True), (None, True), ([], True), (0, False), (["x"], False)]
)
def test_what_a_checker_may_return(stage, said, passes):
    goal = stage.run(step("a", args={"value": said}, verify="as_told"), max_replans=0)
    assert (goal.status == "completed") == passes
