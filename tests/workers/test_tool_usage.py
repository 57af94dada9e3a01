"""What tools report with `report_usage`."""

import pytest

import goalq
from tests.workers.harness import step, task


@goalq.tool(effect="read")
def spend(report: dict, then_fail: bool = False):
    goalq.report_usage(**report)
    if then_fail:
        raise ValueError("the reply was useless")


MORE_TOOLS = (spend,)
SETTINGS = {
    "tables": {"models": {"scripted": {"prices": {"input": 1000, "output": 2000, "currency": "CNY"}}}}
}


def spending(id, after=(), **report):
    return step(id, "spend", after, args={"report": report})


def test_reports_add_up_in_the_step_and_the_goal(stage):
    tokens = {"prompt_tokens": 100, "completion_tokens": 50, "model": "scripted"}
    failing = step("c", "spend", args={"report": tokens, "then_fail": True}, optional=True)
    goal = stage.run(spending("a", **tokens), spending("b", cost=0.5), failing)
    assert (goal.usage.model_calls, goal.usage.prompt_tokens, goal.usage.currency) == (2, 200, "CNY")
    assert [report.usage.cost for report in goal.steps] == pytest.approx([0.2, 0.5, 0.2])
    assert goal.usage.cost == pytest.approx(0.9)


def test_a_report_leaves_less_for_the_goals_model_calls(stage):
    goal = stage.run(spending("a", prompt_tokens=990), task("b", ["a"]), max_tokens=1000)
    assert (goal.error_code, goal.usage.cost, stage.calls(goal)) == ("budget_exhausted", None, [])


def test_no_tool_starts_past_the_budget_and_a_retry_goes_on(stage):
    chain = [spending(f"s{n}", [f"s{n - 1}"] if n else [], cost=0.1) for n in range(6)]
    handle = stage.submit(*chain, max_cost=0.3)
    goal = handle.wait(60)
    assert (goal.error_code, goal.usage.cost) == ("budget_exhausted", pytest.approx(0.4))
    handle.retry(max_cost=1)
    goal = handle.wait(60)
    assert (goal.status, goal.usage.cost) == ("completed", pytest.approx(0.6))
