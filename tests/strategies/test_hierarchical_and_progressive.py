"""`auto`, `plan`, `hierarchical` and `progressive`: the strategies in which a model writes the steps."""

import pytest

from goalq.serialization.json_codec import dumps
from tests.strategies.scripts import planning
from tests.workers.harness import done, held, release, statuses, step, task, until_held


def run(stage, **fields):
    return stage.client.submit("A test goal", **fields).wait(60)


def roles(stage, goal):
    return [request.role for request in stage.calls(goal)]


def test_by_default_only_planner_step_and_answer_are_called_whatever_the_planner_marks(stage):
    marked = [task(name, strategy=name) for name in ("reflect", "tree", "progressive")]
    plans = {None: [*marked, task("a", verify="model"), task("big", expand=True)], "big": marked}
    stage.script(planner=planning(plans), step="done", answer="all done")
    goal = run(stage)
    assert (goal.answer, set(roles(stage, goal))) == ("all done", {"planner", "step", "answer"})
    assert not any(word in stage.calls(goal)[0].text for word in ("reflect", "fallback", "expected_output"))


@pytest.mark.parametrize(("budget", "offered"), [(5, []), (12, ["reflect"]), (40, ["reflect", "tree"])])
def test_auto_offers_and_keeps_the_options_that_the_budget_covers(stage, budget, offered):
    plan = {"steps": [task("a", strategy="reflect")]}
    stage.script(planner=plan, step="plain", generator="polished", critic={"accept": True})
    goal = run(stage, max_model_calls=budget)
    prompt = stage.calls(goal)[0].text
    assert [name for name in ("reflect", "tree") if f'"strategy":"{name}"' in prompt] == offered
    assert goal.answer == ("polished" if offered else "plain")


def test_plan_is_flat_whatever_the_planner_marks(stage):
    stage.script(planner={"steps": [task("a", expand=True), task("b", "a", strategy="tree")]}, step="done")
    goal = run(stage, strategy="plan", max_model_calls=100)
    assert roles(stage, goal) == ["planner", "step", "step"]


def test_a_goal_that_asks_lets_the_planner_name_expected_outputs_and_fallbacks(stage):
    risky = step("x", "fail", "a", risk="down", fallback={"tool": "echo", "args": {"value": "${a}"}})
    plans = {None: [task("big", expand=True)], "big": [step("a", args={"value": 7}), risky]}
    stage.script(planner=planning(plans), verifier={"passes": True})
    goal = run(stage, verify=True, revisable=True, tools=["echo", "fail"])
    assert (goal.answer, goal.replans, roles(stage, goal)) == (7, 0, ["planner", "planner", "verifier"])
    for request in stage.calls(goal, "planner"):
        assert "revise_plan" not in request.text
        for field in ("expected_output", "fallback", "assumes"):
            assert field in request.text
            assert field in dumps(request.body["response_format"])


def test_an_expand_step_is_planned_when_ready_from_the_results_and_its_dependants_wait_for_its_children(
    stage,
):
    stage.script(planner={"steps": [step("fast", args={"value": "${first}"}), held("slow")]})
    last = step("z", args={"value": "${big}"})
    handle = stage.submit(held("first"), task("big", ["first"], expand=True), last)
    until_held(handle, "first")
    assert stage.calls(handle) == []
    release(handle, "first")
    until_held(handle, "big:slow")
    assert '"gate":"first"})): first' in stage.calls(handle)[0].text
    assert statuses(handle.get())["z"] == "pending"
    release(handle, "slow")
    assert handle.wait(60).answer == {"big:fast": "first", "big:slow": "slow"}


@pytest.mark.parametrize(("options", "levels"), [({}, 3), ({"depth": 1}, 1), ({"depth": 4}, 4)])
def test_a_hierarchy_stops_at_its_depth(stage, options, levels):
    stage.script(planner={"steps": [task("a", expand=True)]}, step="leaf")
    goal = run(stage, strategy="hierarchical", strategy_options=options)
    assert (goal.answer, roles(stage, goal)) == ("leaf", ["planner"] * levels + ["step"])
    assert ['"expand"' in r.text for r in stage.calls(goal, "planner")] == [True] * (levels - 1) + [False]


@pytest.mark.parametrize(("options", "width"), [({}, 7), ({"width": 2}, 2)])
def test_a_level_that_is_too_wide_goes_back_to_the_planner(stage, options, width):
    def planner(request):
        count = width if "Faults" in request.text else width + 1
        first = step("a") if request.step else task("a", expand=True)
        return {"steps": [first, *(step(str(number), after="a") for number in range(1, count))]}

    stage.script(planner=planner, answer="done")
    goal = run(stage, strategy="hierarchical", strategy_options=options)
    assert (goal.status, len(goal.steps), len(stage.calls(goal, "planner"))) == ("completed", 2 * width, 4)


def test_progressive_can_look_after_every_step_and_change_its_mind(stage):
    def reviser(request):
        if "progressive:c" in request.text:
            return {"answer": "enough"}
        assert '"id":"b"' in request.text
        return {"steps": [step("c", args={"value": "${a}"})]}

    stage.script(planner={"steps": [step("a", args={"value": 1}), step("b")]}, reviser=reviser)
    goal = run(stage, strategy="progressive", strategy_options={"look_after_each_step": True})
    assert {s.id: s.result for s in goal.steps} == {
        "progressive": "enough",
        "progressive:a": 1,
        "progressive:c": 1,
    }


def test_progressive_must_finish_after_its_last_round_in_the_goals_shape(stage):
    def reviser(request):
        return {"answer": {"n": 2}} if "No round is left" in request.text else {"steps": [step("a")]}

    stage.script(planner={"steps": [step("a")]}, reviser=reviser)
    goal = run(
        stage, strategy="progressive", strategy_options={"rounds": 2}, output_schema={"type": "object"}
    )
    assert (goal.answer, len(done(goal, "echo"))) == ({"n": 2}, 2)


def test_a_later_round_cannot_go_round_a_rejection(stage):
    first = step("a", "refund", args={"amount": 500}, optional=True)
    stage.script(planner={"steps": [first]}, reviser={"steps": [step("b", "refund", args={"amount": 99})]})
    handle = stage.client.submit("Refund Ann", strategy="progressive")
    handle.wait(60)
    handle.reject("progressive:a")
    assert (handle.wait(60).waiting[0].args, done(handle)) == ({"amount": 99}, [])


def test_strategies_compose_in_steps(stage):
    parts = [step("list", args={"value": ["x", "y"]}), task("each", for_each="${list}", strategy="reflect")]
    stage.script(
        planner={"steps": parts},
        generator=lambda request: request.step,
        critic={"accept": True},
        proposer=["one way"],
        evaluator={"score": 1, "solved": True},
        step=lambda request: request.text.split("Choose from ")[1].splitlines()[0],
    )
    choice = {"id": "best", "task": "Choose from ${big}", "strategy": "tree"}
    goal = stage.run(task("big", strategy="hierarchical"), choice)
    assert goal.answer == '["big:each:0:draft1","big:each:1:draft1"]'
    assert goal.step("big:each:1:draft1").parent == "big:each:1"
