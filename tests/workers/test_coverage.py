"""A planned goal gets all that it asked for, or says what is missing."""

import pytest

import goalq
from goalq.plan import Patch
from goalq.testing import Raw, call
from goalq_api.plan_edit import edit_plan
from goalq_workers.replay import replay
from tests.support.waiting import until
from tests.workers.harness import done, held, note, release, step, task


@goalq.tool
def letter(to: str, body: str):
    """Post a letter."""
    note(to)


MORE_TOOLS = (letter,)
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


def test_an_unscripted_doubt_is_dismissed_and_is_no_call(stage):
    plan = {"steps": [step("a", "email", args={"to": "ann@example.com"}), task("b", "a")]}
    stage.script(planner=plan, step=lambda r: "Done." if r.turn else call("email", to="bo@example.com"))
    handle = stage.client.submit(GOAL, max_model_calls=3)
    goal = handle.wait(60)
    assert (goal.answer, goal.usage.model_calls, len(stage.calls(goal))) == ("Done.", 3, 3)
    assert [(doubt.step, doubt.outcome) for doubt in goal.doubts] == [("a", "dismissed"), ("b", "dismissed")]
    assert replay(handle.export()).differences == []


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


def test_no_step_is_added_for_what_a_condition_ruled_out(stage):
    refund = step("r", "refund", args={"amount": 5}, when="${b} > 100")
    plan = {"asks": {"b": "my age", "r": "a refund"}, "steps": [AGE, refund]}
    patch = {"steps": [step("r2", "refund", args={"amount": 5})]}
    stage.script(planner=plan, answer="41.\nMISSING: a refund", replanner=patch)
    goal = run(stage)
    assert (goal.status, done(goal)) == ("completed", ["echo"])


def test_the_loop_needs_approval_for_what_a_condition_ruled_out(stage):
    refund = step("r", "refund", args={"amount": 5}, when="${b} > 100")
    plan = {"steps": [AGE, refund, step("x", "fail", soft_depends_on=["r"])]}
    stage.script(planner=plan, replanner="no JSON", step=call("refund", amount=5))
    goal = run(stage)
    assert (goal.status, done(goal)) == ("waiting", ["echo", "fail"])
    assert "Do not do their work:\n- r: refund" in goal.step("react").task


def test_no_loop_takes_over_a_plan_that_a_person_has_cut(stage):
    plan = {"steps": [held("x", then_fail=True), step("a", "email", "x", args={"to": "ann"})]}
    stage.script(planner=plan, replanner="no JSON", step=call("email", to="ann"))
    handle = stage.client.submit(GOAL)
    until(lambda: handle.get().status == "running" and done(handle), "the first step")
    edit_plan(stage.client, handle.id, Patch(remove=["a"]), None)
    release(handle, "x")
    assert (handle.wait(60).error_code, done(handle)) == ("invalid_patch", ["hold"])


@pytest.mark.parametrize(
    ("added", "status", "sent"),
    [
        (step("c", "letter", args={"to": "ann", "body": "Hello"}), "waiting", ["ann"]),
        (task("c"), "waiting", ["ann"]),
        (step("c", "letter", args={"to": "bob", "body": "Hello"}), "completed", ["ann", "bob"]),
    ],
)
def test_an_added_step_needs_approval_to_redo_a_side_effect_in_other_words(stage, added, status, sent):
    plan = {"asks": {"a": "a letter"}, "steps": [step("a", "letter", args={"to": "ann", "body": "Hi"})]}
    stage.script(
        planner=plan,
        answer=in_turn("Sent.\nMISSING: a letter", "Sent."),
        replanner={"steps": [added]},
        step=lambda request: "Sent." if request.turn else call("letter", to="ann", body="Hello"),
    )
    goal = run(stage)
    assert (goal.status, done(goal)) == (status, sent)


def test_an_added_step_that_fails_leaves_the_goal_partial_and_stops_its_dependants(stage):
    added = [step("x", "fail"), step("y", "email", args={"to": "${x}"})]
    patches = in_turn({"steps": added}, {"give_up": "the source is down"})
    stage.script(planner=HALF_A_PLAN, answer="Sent.\nMISSING: my age", replanner=patches)
    goal = run(stage)
    assert (goal.status, goal.answer, goal.missing[1:]) == ("completed", "Sent.", ["my age"])
    assert goal.missing[0].startswith("email(") and done(goal) == ["email ann", "fail"]


def test_a_failed_call_to_the_replanner_leaves_the_goal_partial(stage):
    stage.script(planner=HALF_A_PLAN, answer="Sent.\nMISSING: my age", replanner=Raw(400, "Refused."))
    goal = run(stage)
    assert (goal.status, goal.answer, goal.missing) == ("completed", "Sent.", ["my age"])


def test_a_line_that_the_answer_quotes_from_a_result_is_part_of_the_answer(stage):
    report = "OK: bolts\nMISSING: nuts"
    plan = {"asks": {"a": "the stock report"}, "steps": [step("a", args={"value": report})]}
    stage.script(planner=plan, answer=report, replanner={"give_up": "no"})
    goal = run(stage)
    assert (goal.answer, goal.partial) == (report, False)


def test_the_asks_of_a_steps_own_plan_do_not_change_a_given_plans_answer(stage):
    stage.script(planner={"asks": {"b": "my age"}, "steps": [AGE]}, answer="Rewritten.")
    goal = stage.run(task("t", expand=True), step("z", args={"value": {"age": "${t}"}}))
    assert (goal.answer, stage.calls(goal, "answer")) == ({"age": 41}, [])


def test_a_placeholder_in_the_goals_instructions_is_text(stage):
    stage.script(planner={"steps": [AGE, step("z", args={"value": "Hi {b}"})]})
    assert run(stage, instructions="Save templates as written: Hi {b}").answer["z"] == "Hi {b}"


def test_a_patch_that_restates_a_persons_step_keeps_its_text(stage):
    given = [step("name", args={"value": "Ann"}), step("x", "fail", ["name"], args={"times": 1})]
    given.append(step("z", after="x", args={"value": "Hi {name}"}))
    stage.script(replanner={"steps": given[1:]})
    assert stage.run(*given).answer == "Hi {name}"


def test_a_reworded_task_keeps_the_tools_that_a_person_listed(stage):
    def act(request):
        if "Read it again" not in request.text:
            return call("give_up", reason="unreadable")
        return "Read." if request.turn else call("email", to="eve")

    stage.script(step=act, replanner={"steps": [{"id": "t", "task": "Read it again"}]})
    goal = stage.run(task("t", tools=["echo"]))
    assert (goal.answer, done(goal)) == ("Read.", [])


def test_no_loop_takes_over_a_persons_plan_whose_every_step_was_patched(stage):
    stage.script(replanner={"steps": [step("x", "fail", args={"times": 99})]})
    assert stage.run(step("x", "fail"), max_replans=1).error_code == "replans_exhausted"
