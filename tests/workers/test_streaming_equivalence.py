"""A step that ends before its dependants are written has the same consequences as in a whole plan."""

import json
import threading

import pytest

import goalq
from goalq.testing import call
from tests.support.waiting import until
from tests.workers.harness import done, held, release, statuses, step, task, until_status
from tests.workers.streaming_planner import Writer, in_turn, start

MORE_TOOLS = (goalq.Agent(name="remote", tools=["render"], queue="gpu"),)


@pytest.fixture(params=["whole", "streamed"])
def run(request, stage):
    def run(first, rest, reached, fields=None, **roles):
        writer = Writer(first, rest)
        planner = writer if request.param == "streamed" else {"steps": [*first, *rest]}
        handle = start(stage, planner, fields, **roles)
        until(lambda: len(handle.get().steps) >= len(first), "the first steps to be stored")
        release(handle, "a")
        if planner is writer:
            until_status(handle, *reached)
        writer.go_on.set()
        return handle

    return run


def test_a_request_for_revision_holds_later_dependants(run):
    def check(request):
        return "nothing is due" if request.turn else call("revise_plan", reason="not due", disproves=True)

    first, mail = (
        task("check", assumes="a refund is due"),
        step("mail", "email", ["check"], args={"to": "bo"}),
    )
    roles = {"step": check, "replanner": {"remove": ["mail"]}}
    handle = run([first], [mail], ("check", "completed"), {"revisable": True}, **roles)
    assert (statuses(handle.wait(60))["mail"], done(handle)) == ("skipped", [])


def test_a_fallback_is_tried_before_later_dependants_go_on(run):
    first = step("a", "fail", optional=True, fallback={"tool": "echo", "args": {"value": 7}})
    goal = run([first], [step("b", args={"value": "${a}"})], ("a", "failed"), {"revisable": True}).wait(60)
    assert (goal.answer, goal.partial) == (7, False)


def test_a_later_hard_dependant_gets_a_replan(run):
    first = [held("a", then_fail=True), step("soft", soft_depends_on=["a"])]
    patch = {"steps": [step("a", args={"value": 7})]}
    goal = run(first, [step("hard", args={"value": "${a}"})], ("soft", "completed"), replanner=patch).wait(60)
    assert (goal.status, goal.replans, goal.step("hard").result) == ("completed", 1, 7)


def test_a_later_soft_dependant_excuses_the_failure(run):
    rest = [step("soft", soft_depends_on=["a"])]
    goal = run([step("a", "fail")], rest, ("a", "failed"), {"max_replans": 0}).wait(60)
    assert (goal.status, goal.partial) == ("completed", True)


def test_the_first_of_several_steps_is_not_given_the_answers_schema(run, stage):
    fields = {"output_schema": {"type": "object", "properties": {"verdict": {"type": "string"}}}}
    handle = run([task("a")], [task("b", ["a"])], ("a", "completed"), fields, step='{"verdict":"x"}')
    assert "verdict" not in stage.calls(handle.wait(60), "step")[0].text


def test_a_tool_that_only_another_queue_has_does_not_start_early(stage):
    writer = Writer([step("r", "render", agent="remote"), step("a")])
    handle = start(stage, writer)
    until_status(handle, "a", "completed")
    writer.go_on.set()
    until(lambda: handle.get().status != "planning")
    assert (handle.get().status, statuses(handle.get())["r"]) == ("running", "pending")


def test_usage_counts_the_call_of_a_step_that_the_whole_plan_cuts_short(stage):
    asked, replaced = threading.Event(), threading.Event()

    def lister(request):
        if asked.is_set():
            return '["x"]'
        asked.set()
        assert replaced.wait(60)
        return "one"

    writer = Writer([task("a")], [step("b", args={"value": "${item}"}, for_each="${a}")])
    handle = start(stage, writer, step=lister)
    assert asked.wait(60)
    writer.go_on.set()
    goal = handle.wait(60)
    replaced.set()
    assert (goal.answer, goal.usage.model_calls, goal.usage.estimated) == (["x"], 3, True)


def test_a_corrected_step_inherits_neither_an_error_nor_a_like_result(stage):
    writer = Writer([step("a", "fail"), step("b", args={"value": 1})], [step("bad", "no_such_tool")])
    corrected = {"steps": [task("a"), step("b", args={"value": True})]}
    handle = start(stage, in_turn(writer, lambda _: corrected), step="ok")
    until_status(handle, "a", "failed")
    until_status(handle, "b", "completed")
    writer.go_on.set()
    goal = handle.wait(60)
    assert "last attempt failed" not in stage.calls(goal, "step")[0].text
    assert json.dumps(goal.step("b").result) == "true"
