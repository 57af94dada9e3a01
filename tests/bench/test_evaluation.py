import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import goalq
from bench.evaluation import shop_tools
from bench.evaluation.goals import GOALS, Case
from goalq.testing import Raw, ScriptedModel

KETTLE_AND_LAMP = {
    "steps": [
        {"id": "a", "tool": "unit_price", "args": {"item": "kettle"}},
        {"id": "b", "tool": "unit_price", "args": {"item": "lamp"}},
        {"id": "c", "tool": "subtract", "args": {"a": "${a}", "b": "${b}"}},
    ]
}


@pytest.fixture
def evaluate(redis_url):
    def evaluate(model, *arguments):
        env = os.environ | model.env | {"GOALQ_REDIS_URL": redis_url}
        env["PYTHONPATH"] = str(Path(__file__).parents[2])
        command = [sys.executable, "-m", "bench.evaluation", "runs.jsonl", "--goals", "19", *arguments]
        return subprocess.run(command, env=env, capture_output=True, encoding="utf-8")

    return evaluate


def test_a_guess_and_a_plan_fail_where_a_replan_passes_and_no_run_is_made_twice(evaluate):
    retry = {"steps": [KETTLE_AND_LAMP["steps"][1]]}
    with ScriptedModel(step="It is 20.", planner=KETTLE_AND_LAMP, replanner=retry) as model:
        table = evaluate(model, "--jobs", "3").stdout
        assert evaluate(model).stdout == table
    assert sorted(request.role for request in model.requests) == ["planner", "planner", "replanner", "step"]
    assert "|  | react | plan | auto |" in table
    assert "| correct | 0 of 1 | 0 of 1 | 1 of 1 |" in table
    assert "| missed: wrong answer | 1 | 0 | 0 |" in table
    assert "| model calls, mean | 1.0 | 1.0 | 2.0 |" in table
    runs = [json.loads(line) for line in Path("runs.jsonl").read_bytes().splitlines()]
    assert [run["strategy"] for run in runs if run["status"] == "failed"] == ["plan"]


def test_a_refused_key_stops_the_evaluation_and_is_not_scored(evaluate):
    refusal = Raw(401, {"error": {"message": "Incorrect API key provided."}})
    with ScriptedModel(refusal, pages={"/v1/models": refusal}) as model:
        done = evaluate(model, "--strategies", "auto")
    assert done.returncode == 1
    assert "OPENAI_API_KEY" in done.stderr
    assert Path("runs.jsonl").read_bytes() == b""


def test_half_of_the_goals_and_of_the_failures_are_in_chinese():
    cases = list(GOALS.values())
    assert len({case.text for case in cases}) == 30
    assert sum(case.chinese for case in cases) == 15
    assert sorted(case.chinese for case in cases if case.failure) == [False] * 6 + [True] * 6
    assert all(case.failure.partition("=")[2] in case.text.lower() for case in cases if case.failure)
    assert not any(case.accepts(case.text) for case in cases)


@pytest.mark.parametrize("answer", [1128, 1128.0, "94 x 12 = 1,128.", "总值是1128元。", {"total": 1128}])
def test_the_last_number_is_the_answer(answer):
    assert Case("", 1128).accepts(answer)


@pytest.mark.parametrize("answer", [None, "", -1128, 1128.5, "11280", "1128 or 1129", {"a": 3, "b": 1128}])
def test_any_other_number_is_wrong(answer):
    assert not Case("", 1128).accepts(answer)


def test_a_renamed_item_fails_until_its_new_name_is_used(monkeypatch):
    call = SimpleNamespace(goal_id="g", metadata={"renamed": "lamp"})
    monkeypatch.setattr(goalq, "current_call", lambda: call)
    monkeypatch.setattr(shop_tools, "LOOKUP_SECONDS", 0)
    for name in ("lamp", "Lamps"):
        with pytest.raises(LookupError, match="lamp-2"):
            shop_tools.unit_price(name)
    assert (shop_tools.unit_price("lamp-2"), shop_tools.unit_price("kettle")) == (26, 47)
