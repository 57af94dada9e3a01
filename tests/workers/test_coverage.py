"""A planned goal gets all that it asked for, or says what is missing."""

import pytest

from goalq.testing import call
from tests.workers.harness import done, step, task

EMAIL = step("a", "email", args={"to": "ann"})
AGE = step("b", args={"value": 41})
HALF_A_PLAN = {"asks": {"a": "an email to Ann"}, "steps": [EMAIL]}
GOAL = "Email Ann, and work out my age"


def in_turn(*replies):
    left = list(replies)
    return lambda request: left.pop(0)


def run(stage, **fields):
    return stage.client.submit(GOAL, **fields).wait(60)


def test_the_answer_is_written_from_every_thing_asked_and_not_only_the_last(stage):
    steps = [step("a", args={"value": "s3cret"}), step("b", args={"value": "x${a}"})]
    stage.script(planner={"asks": {"a": "a password", "b": "my age"}, "steps": steps}, answer="Both.")
    goal = run(stage)
    assert (goal.status, goal.answer, goal.partial, goal.missing) == ("completed", "Both.", False, [])
    assert [part.serves for part in goal.steps] == ["a password", "my age"]
    (request,) = stage.calls(goal, "answer")
    assert "): s3cret" in request.text
    assert "): xs3cret" in request.text


def test_a_plan_with_no_step_for_one_of_its_asks_is_sent_back(stage):
    asks = {"a": "an email to Ann", "b": "my age"}
    plans = in_turn({"asks": asks, "steps": [EMAIL]}, {"asks": asks, "steps": [EMAIL, AGE]})
    stage.script(planner=plans, answer="Sent; 41.")
    goal = run(stage)
    assert "nothing provides 'my age'" in stage.calls(goal, "planner")[1].text
    assert sorted(done(goal)) == ["echo", "email ann"]


def test_steps_are_added_for_what_is_missing(stage):
    answers = in_turn("Sent.\nMISSING: my age", "Sent; 41.\nMISSING: none")
    stage.script(planner=HALF_A_PLAN, answer=answers, replanner={"steps": [AGE]})
    goal = run(stage)
    assert (goal.answer, goal.partial, goal.replans) == ("Sent; 41.", False, 1)
    assert done(goal) == ["email ann", "echo"]
    assert "Still missing: - my age" in stage.calls(goal, "replanner")[0].text


@pytest.mark.parametrize(
    ("fields", "patch"),
    [
        ({}, {"give_up": "no tool knows it"}),
        ({}, {"steps": [EMAIL | {"id": "again"}]}),
        ({}, "no JSON"),
        ({"max_replans": 0}, None),
        ({"max_model_calls": 2}, None),
        ({"max_model_calls": 4}, "no JSON"),
    ],
)
def test_what_cannot_be_added_is_named(stage, fields, patch):
    stage.script(planner=HALF_A_PLAN, answer="Sent.\nMISSING: my age", replanner=patch)
    goal = run(stage, **fields)
    assert (goal.status, goal.answer, goal.partial, goal.missing) == ("completed", "Sent.", True, ["my age"])
    assert done(goal) == ["email ann"]
    assert bool(stage.calls(goal, "replanner")) == (patch is not None)


def test_no_step_is_added_to_a_persons_plan(stage):
    stage.script(answer="MISSING: my age")
    goal = stage.run(EMAIL | {"serves": "an email"})
    assert (goal.missing, [request.role for request in stage.calls(goal)]) == (["my age"], ["answer"])


def test_a_plans_only_task_is_its_answer(stage):
    stage.script(planner={"asks": {"a": "a haiku"}, "steps": [task("a", tools=[])]}, step="Rain.")
    goal = run(stage)
    assert (goal.answer, goal.usage.model_calls) == ("Rain.", 2)


@pytest.mark.parametrize("last", ["z", "z2"])
def test_a_completed_step_that_a_patch_stopped_using_is_no_part_of_the_answer(stage, last):
    patch = [step("b2", args={"value": "new"}), step(last, args={"value": "${b2}"})]
    stage.script(replanner={"steps": patch, "remove": ["z"] * (last != "z")})
    assert stage.run(step("b", args={"value": "old"}), step("z", "fail", "b")).answer == "new"


def test_auto_finishes_as_one_loop_when_no_plan_is_usable(stage):
    stage.script(planner="Sorry.", step=lambda request: "Done." if request.turn else call("email", to="ann"))
    goal = run(stage)
    assert (goal.status, goal.answer, done(goal)) == ("completed", "Done.", ["email ann"])
    assert run(stage, strategy="plan").error_code == "invalid_plan"


@pytest.mark.parametrize("patch", ["no JSON", {"steps": [step("x", "fail", "a", args={"times": 99})]}])
def test_auto_finishes_as_one_loop_that_knows_what_was_done_when_patches_fail(stage, patch):
    steps = [EMAIL, step("x", "fail", "a"), step("z", after="x")]
    plan = {"asks": {"z": "my age"}, "steps": steps}
    stage.script(planner=plan, replanner=patch, step=lambda r: "41" if r.turn else call("echo", value=41))
    goal = run(stage, max_replans=1)
    assert (goal.status, goal.answer, goal.partial) == ("completed", "41", False)
    assert done(goal).count("email ann") == 1
    prompt = stage.calls(goal, "step")[0].text
    assert "sent to ann" in prompt
    assert "the source is down" in prompt


def test_that_loop_cannot_repeat_a_side_effect(stage):
    plan = {"steps": [EMAIL, step("x", "fail", "a")]}
    stage.script(planner=plan, replanner="no JSON", step=call("email", to="ann"))
    goal = run(stage)
    assert (goal.status, goal.waiting[0].tool, done(goal)) == ("waiting", "email", ["email ann", "fail"])


def test_a_loop_that_fails_too_ends_the_goal(stage):
    plan = {"steps": [step("x", "fail")]}
    stage.script(planner=plan, replanner="no JSON", step=call("give_up", reason="it cannot be done"))
    goal = run(stage)
    assert (goal.status, len(stage.calls(goal, "step"))) == ("failed", 1)
