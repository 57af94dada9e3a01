from pathlib import Path

import pytest

from goalq.testing import ScriptedModel
from goalq_workers.testing import local_goalq
from tests.cli import shop


@pytest.fixture
def working(store):
    with local_goalq(shop.stock, shop.refund, redis_url=store, ask_user=True) as client:
        yield client


def test_decisions_and_retries(goalq, working, plan_file):
    def waiting(step, *flags):
        goal_id = goalq("submit", "--plan", plan_file(step), *flags).out.strip()
        return goal_id, goalq("wait", goal_id, "--json")

    goal_id, ran = waiting({"id": "ask", "tool": "ask_user", "args": {"question": "Which tea?"}})
    assert ran.status == 3 and f"goalq answer {goal_id} ask TEXT" in ran.err
    assert goalq("answer", goal_id, ran.json["waiting"][0]["id"], "龙井").status == 0
    assert goalq("wait", goal_id).out == "龙井\n"

    goal_id, ran = waiting({"id": "pay", "tool": "refund", "args": {"amount": 1}})
    assert goalq("send", goal_id, "请快点", "--by", "li").status == 0
    assert "li (no model has read it): 请快点" in goalq("show", goal_id).out
    assert goalq("reject", goal_id, "pay", "--reason", "too late").status == 0
    ran = goalq("wait", goal_id)
    assert (ran.status, ran.out) == (1, "") and "too late" in ran.err

    goal_id, ran = waiting({"id": "count", "tool": "stock"}, "--approve-plan")
    assert f"goalq approve {goal_id} plan" in ran.err
    assert goalq("approve", goal_id, "plan").status == 0
    assert goalq("wait", goal_id).status == 1
    Path("mended").touch()
    assert goalq("retry", goal_id).status == 0
    assert goalq("wait", goal_id).out == "7\n"


def test_retry_raises_a_budget(goalq, store):
    with ScriptedModel(step="done") as model, local_goalq(model=model, redis_url=store):
        goal_id = goalq("submit", "Do it", "--strategy", "react", "--max-model-calls", 0).out.strip()
        assert goalq("wait", goal_id, "--json").json["error_code"] == "budget_exhausted"
        goalq("retry", goal_id, "--max-model-calls", 1)
        assert goalq("wait", goal_id).out == "done\n"


def test_wait_says_when_no_worker_is_there(goalq, store, monkeypatch):
    monkeypatch.setattr("goalq_api.cli.watch.SILENCE_SECONDS", 0)
    goal_id = goalq("submit", "Buy tea", "--queue", "night").out.strip()
    ran = goalq("wait", goal_id, "--timeout", 1)
    assert ran.status == 3 and "No worker" in ran.err and "goalq worker --queue night" in ran.err
    assert goalq("cancel", goal_id).status == 0
    ran = goalq("wait", goal_id, "--json")
    assert (ran.status, ran.json["status"]) == (1, "cancelled")


def test_printed_commands_decide_only_what_was_printed_and_show_says_who(goalq, working, plan_file):
    step = {"id": "pay", "tool": "refund", "args": {"amount": 1}}
    goal_id = goalq("submit", "--plan", plan_file(step), "--approve-plan").out.strip()
    assert f"goalq approve {goal_id} plan --version 1" in goalq("wait", goal_id).err
    Path("patch.json").write_text('[{"id": "pay", "tool": "refund", "args": {"amount": 2}}]')
    goalq("edit", goal_id, "patch.json", "--by", "Bo")
    assert "version 2, not 1" in goalq("approve", goal_id, "plan", "--version", 1).err
    goalq("approve", goal_id, "plan", "--version", 2, "--by", "Al")

    ran = goalq("wait", goal_id, "--json")
    entry = ran.json["waiting"][0]["id"]
    assert f"goalq approve {goal_id} pay --entry {entry}" in ran.err
    assert "does not wait with the entry" in goalq("approve", goal_id, "pay", "--entry", "older").err
    goalq("approve", goal_id, "pay", "--entry", entry, "--args", '{"amount": 3}', "--by", "Cy")
    assert goalq("wait", goal_id).status == 0
    shown = goalq("show", goal_id).out
    for line in ("edit plan version 2, by Bo", "approve plan version 2, by Al", "by Cy: as refund(amount=3)"):
        assert line in shown
    assert "pay: refund(amount=3" in goalq("retry", goal_id, "--step", "pay", "--dry-run").out
