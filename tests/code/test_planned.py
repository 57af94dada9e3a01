"""Code that a planner writes, and that a planner or a replanner mends."""

import json

from tests.workers.conftest import shared_stage, stage  # noqa: F401
from tests.workers.harness import done

# ruff: noqa: F811

MAIL = {"id": "b", "tool": "email", "for_each": "${a}", "args": {"to": "${item}"}}


def picking(code):
    return {"id": "a", "code": f"people = echo(value=['ann', 'bo'])\n{code}", "tools": ["echo"]}


def offers_code(request):
    return "runs Python" in request.text, '"code"' in json.dumps(request.body["response_format"])


def test_a_planner_is_told_the_line_of_a_fault_before_anything_runs(stage):
    def planner(request):
        mended = "line 2 (`peeple[:1]`)" in request.text
        return {"steps": [picking("people[:1]" if mended else "peeple[:1]"), MAIL]}

    stage.script(planner=planner)
    goal = (handle := stage.client.submit("Mail the first person")).wait(60)
    assert (goal.answer, done(handle)) == (["sent to ann"], ["echo", "email ann"])
    assert [offers_code(request) for request in stage.calls(goal)] == [(True, True)] * 2


def test_a_replanner_is_told_the_line_of_a_failure(stage):
    stage.script(
        planner={"steps": [picking("people[5]"), MAIL]}, replanner={"steps": [picking("people[1:]")]}
    )
    goal = stage.client.submit("Mail the last person").wait(60)
    (request,) = stage.calls(goal, "replanner")
    assert "line 2 (`people[5]`): IndexError" in request.text and offers_code(request) == (True, True)
    assert goal.answer == ["sent to bo"]


def test_a_planner_with_no_read_tool_does_not_hear_of_code(stage):
    stage.script(planner={"steps": [{"id": "a", "tool": "email", "args": {"to": "ann"}}]})
    goal = stage.client.submit("Mail ann", tools=["email"]).wait(60)
    assert [offers_code(request) for request in stage.calls(goal)] == [(False, False)]


def test_a_reference_in_quotes_is_queried_but_a_price_in_an_f_string_is_not(stage):
    first = {"id": "n", "tool": "echo", "args": {"value": 5}}
    quoting = {"id": "a", "code": "5 == '${n}'"}
    pricing = {"id": "b", "code": "f'${n}'", "args": {"n": "${n}"}}
    stage.script(planner={"steps": [first, quoting, pricing]}, doubt={"steps": []}, answer="Done.")
    goal = stage.client.submit("Compare").wait(60)
    assert [(doubt.kind, doubt.step) for doubt in goal.doubts] == [("reference", "a")]
