"""What a task is shown: its own tools, its ancestors, the other steps' jobs and the user's instructions."""

import pytest

import goalq
from goalq.testing import call
from tests.workers.harness import done, step, task

MORE_TOOLS = [
    goalq.tool_from_schema(f"gauge_{n}", f"Read gauge {n}.", {"type": "object"}, dict) for n in range(70)
] + [goalq.tool_from_schema("zz_weather", "Get the forecast.", {"type": "object"}, lambda: "rain")]
SETTINGS = {"tables": {"models": {"large": {}}, "roles": {"answer": {"instructions": "Sign as Shop."}}}}


@pytest.mark.parametrize("tools", [[], ["echo"]])
def test_a_task_is_shown_only_its_tools_and_can_call_no_other(stage, tools):
    stage.script(step=lambda request: request.observations[0] if request.turn else call("email", to="ann"))
    goal = stage.run(task("a", tools=tools))
    assert stage.calls(goal)[0].tools == ["run_code", *tools, "give_up"]
    assert (goal.answer[:6], done(goal), goal.step("a").tools) == ("Error:", [], tools)


def test_its_children_keep_to_them(stage):
    stage.script(step="Done.")
    goal = stage.run({"id": "a", "task": "Do ${item}", "for_each": [1], "tools": ["echo"]})
    assert stage.calls(goal)[0].tools == ["run_code", "echo", "give_up"]


def test_an_unknown_name_among_them_is_refused(stage):
    assert "lists an unknown tool 'ecko'. Did you mean 'echo'?" in stage.run(task("a", tools=["ecko"])).error


def test_a_task_can_search_a_large_toolbox(stage):
    turns = [call("find_tools", keywords="forecast"), call("zz_weather"), "Wet."]
    stage.script(step=lambda request: turns[request.turn])
    first, second, last = stage.calls(stage.run(task("a")))
    assert len({*first.tools} - {"find_tools", "run_code", "give_up"}) == 64
    assert ("zz_weather" in first.tools, "zz_weather" in second.tools) == (False, True)
    assert last.observations[-1] == "rain"


def test_a_task_sees_real_arguments_and_its_ancestors_short_results(stage):
    stage.script(step="Done.")
    goal = stage.run(
        step("long", args={"value": "x" * 5_000}),
        step("a", args={"value": "u-17"}),
        step("b", "email", ["long"], args={"to": "${a}"}),
        task("c", after="b"),
    )
    prompt = stage.calls(goal)[0].text
    assert 'b (email({"to":"u-17"})): sent to u-17' in prompt
    assert 'a (echo({"value":"u-17"})): u-17' in prompt
    assert "xxx" not in prompt


def test_a_task_is_told_what_other_steps_do(stage):
    stage.script(step="Done.", answer="Both.")
    names = step("n", args={"value": "${item}"}, for_each=[1], serves="the names")
    email = step("b", "email", args={"to": "x"}, serves="the email")
    goal = stage.run(names, task("a", "n", serves="a greeting"), email)
    assert "Not your task; other steps see to it: the email\n" in stage.calls(goal, "step")[0].text


def test_a_goals_instructions_and_model_reach_every_role(stage):
    plan = {"asks": {"a": "one", "b": "two"}, "steps": [task("a"), step("b", "fail")]}
    stage.script(planner=plan, step="Done.", replanner={"steps": [step("b")]}, answer="Both.")
    goal = stage.client.submit("Do it", instructions="Never refund.", model="large").wait(60)
    requests = {request.role: request for request in stage.calls(goal)}
    assert requests.keys() == {"planner", "step", "replanner", "answer"}
    for role, request in requests.items():
        assert request.messages[0]["content"].endswith("Never refund.")
        assert ("Sign as Shop." in request.text) == (role == "answer")
        assert request.body["model"] == "large"


def test_a_model_that_the_workers_lack_fails_the_goal_before_any_step(stage):
    goal = stage.run(step("a", "email", args={"to": "ann"}), model="huge")
    assert (goal.error_code, done(goal)) == ("unknown_model", [])
    assert "set up for scripted, large" in goal.error
