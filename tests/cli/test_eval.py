import json
import re
import signal
import threading
from datetime import timedelta
from pathlib import Path

import pytest

from goalq.testing import Raw, ScriptedModel, call
from tests.support.waiting import until

TOOLS = '''
import goalq

@goalq.tool
def refund(order: str) -> str:
    """Refund an order."""
    with open("refunds.txt", "a") as file:
        file.write(order)
    return "Refunded 40 euros"

def names_amount(outcome, amount):
    assert str(amount) in outcome.answer, "no amount"
    return True
'''
CASES = [
    {
        "id": "a",
        "goal": "Refund A",
        "expect": {"answer": 40, "calls": [{"tool": "refund", "args": {"order": "A"}}]},
    },
    {
        "id": "b",
        "goal": "Refund B",
        "expect": {"contains": "EUROS", "calls": [{"tool": "refund", "args": {"order": "B"}}]},
    },
    {
        "id": "c",
        "goal": "Refund C",
        "expect": {"function": "refunds.py:names_amount", "args": {"amount": 40}},
    },
]
EVAL = ("eval", "cases.jsonl", "--tools", "refunds.py")
PLAN_FOR_A = {"steps": [{"id": "r", "tool": "refund", "args": {"order": "A"}}]}


@pytest.fixture(autouse=True)
def files(store):
    Path("refunds.py").write_text(TOOLS)
    write(CASES)


def write(cases):
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))


def loop(request):
    order = re.search(r"Refund ([ABC])\b", request.text)[1]
    return request.observations[0] if request.turn else call("refund", order=order)


def test_misses_link_to_their_goals_and_runs_are_saved_reused_and_compared(goalq, use_model):
    with ScriptedModel(planner=PLAN_FOR_A, step=loop) as model:
        use_model(model)
        first = goalq(*EVAL, "--jobs", 2, "--min-score", 0.9)
        assert first.status == 1
        assert "[3/3, 2 right]" in first.err
        assert "2 of 3, 67% (21 to 94%)" in first.out
        assert 'Case b: missing call: refund {"order":"B"}' in first.out
        assert (
            goalq("show", re.search(r"goalq show (\S+)", first.out)[1], "--json").json["goal"] == "Refund B"
        )
        assert "Refund B" in Path(re.search(r"requests: (\S+)", first.out)[1]).read_text()

        assert goalq(*EVAL).out == first.out
        assert Path("refunds.txt").read_text() == "AAA"
        again = goalq(*EVAL, "--again", "--json")
        assert (again.json["right"], len(model.requests), Path("refunds.txt").read_text()) == (2, 3, "A" * 6)

        compared = goalq(*EVAL, "--strategy", "react", "--compare", "goalq-eval/cases/scripted")
        assert "Fixed: b\nBroken: none\nThe difference could be chance" in compared.out

        # A new expectation is checked against the saved run. A new goal is run.
        write(
            [
                CASES[0] | {"goal": "Refund B"},
                CASES[2] | {"expect": CASES[2]["expect"] | {"args": {"amount": 7}}},
            ]
        )
        edited = goalq(*EVAL, "--strategy", "react", "--json").json
    assert [result["reason"].split(":")[0] for result in edited["results"]] == [
        "missing call",
        "check failed",
    ]
    assert Path("refunds.txt").read_text() == "AAAAAAABCB"


def test_an_interrupted_run_goes_on_and_repeats_no_side_effect(goalq, spawn, use_model):
    release = threading.Event()

    def slow_at_b(request):
        if "Refund B" in request.text and not request.turn:
            release.wait(60)
        return loop(request)

    with ScriptedModel(slow_at_b) as model:
        use_model(model)
        process = spawn(*EVAL, "--strategy", "react")
        until(lambda: len(model.requests) == 3, timeout=60)
        process.popen.send_signal(signal.SIGINT)
        process.said("Draining")
        release.set()
        stopped = process.end()
        assert (stopped.status, "Stopped after 1 of 3 cases" in stopped.err) == (3, True)
        assert goalq(*EVAL, "--strategy", "react", "--json").json["right"] == 3
    assert (Path("refunds.txt").read_text(), len(model.requests)) == ("ABC", 6)


def test_a_refused_key_stops_the_evaluation_and_is_not_scored(goalq, use_model):
    refusals = [Raw(401, {"error": {"message": "Incorrect API key provided."}})]
    with ScriptedModel(lambda _: refusals[0] if refusals else PLAN_FOR_A) as model:
        use_model(model)
        refused = goalq(*EVAL, "--case", "a")
        assert (refused.status, "OPENAI_API_KEY" in refused.err, model.url in refused.err) == (2, True, True)
        assert list(Path("goalq-eval").rglob("*.json")) == []
        refusals.clear()
        assert goalq(*EVAL, "--case", "a", "--json").json["right"] == 1


def test_a_missing_tool_is_named_before_anything_runs(goalq):
    refused = goalq("eval", "cases.jsonl")
    assert (refused.status, "Case a: It expects a call of 'refund'" in refused.err) == (2, True)


def test_an_export_is_a_case_whose_tools_do_not_run(goalq, use_model):
    with ScriptedModel(planner=PLAN_FOR_A, step=loop) as model:
        use_model(model)
        goal = goalq("run", "Refund B", "--tools", "refunds.py", "--strategy", "react", "--json").json
        goalq("export", goal["id"], "-o", "b.json")
        assert goalq("eval", "b.json", "--json").json["right"] == 1

        write([{"id": "b", "export": "b.json", "expect": CASES[1]["expect"]}])
        assert goalq(*EVAL, "--json").json["right"] == 1
        planned = goalq(*EVAL, "--strategy", "plan", "--max-replans", 0)
    assert "0 of 1" in planned.out and "a replay of its export" in planned.out
    assert '"order":"A"' in Path(re.search(r"requests: (\S+)", planned.out)[1]).read_text()
    assert Path("refunds.txt").read_text() == "B"


def test_a_case_that_waits_for_a_signal_is_scored(goalq, use_model, monkeypatch):
    monkeypatch.setattr("goalq_api.evaluation.outcomes.SIGNAL_PATIENCE", timedelta(seconds=0.2))
    plan = [{"id": "paid", "tool": "wait_for", "args": {"signal": "paid:1"}}]
    write([{"plan": plan, "expect": {"status": status}} for status in ("waiting", "completed")])
    with ScriptedModel() as model:
        use_model(model)
        ran = goalq(*EVAL)
    assert "1 of 2" in ran.out and "waiting: It waits for the signal 'paid:1'" in ran.out
