"""The dry run, and the commands for templates, experience and review."""

import json
from pathlib import Path

import pytest

from goalq.testing import ScriptedModel
from tests.cli.conftest import goalq, store, tools, use_model  # noqa: F401

# ruff: noqa: F811

STEPS = [{"id": "tea", "tool": "price", "args": {"item": "茶"}}, {"id": "say", "task": "Say ${tea}"}]
GAP = {
    "asks": [{"what": "茶的价格", "steps": ["tea"]}, {"what": "发邮件给老板", "steps": []}],
    "walk": [{"step": "tea", "gives": "一个数字", "problem": ""}, {"step": "say", "problem": "没有收件人"}],
}
TEMPLATE = """
goal: The price of ${params.item}
params:
  item: {type: string}
steps:
  - id: price
    tool: price
    estimated_seconds: 2
    args:
      item: ${params.item}
"""


@pytest.fixture
def plan():
    Path("plan.json").write_text(
        json.dumps({"goal": "查茶价，发邮件给老板", "steps": STEPS}), encoding="utf-8"
    )
    return "plan.json"


def test_a_dry_run_lists_what_no_step_covers_and_runs_nothing(goalq, plan, tools, use_model):
    with ScriptedModel(dry_run=GAP, planner={"steps": STEPS}) as model:
        use_model(model)
        checked = goalq("check", plan, "--dry-run", "--json")
        planned = goalq("plan", "查茶价，发邮件给老板", "--dry-run", "--tools", tools)
        ran = goalq("run", "--plan", plan, "--dry-run", "--tools", tools)
    assert (checked.status, checked.json["dry_run"]["uncovered"]) == (1, ["发邮件给老板"])
    assert planned.json["steps"] == STEPS
    for said in (planned, ran):
        assert (
            said.status == 1 and "no step covers:\n  - 发邮件给老板" in said.err and "没有收件人" in said.err
        )
    assert [request.role for request in model.requests] == ["dry_run", "planner", "dry_run", "dry_run"]
    assert all("Say ${tea}" in r.text and "老板" in r.text and not r.tools for r in model.calls("dry_run"))
    assert not Path("home").exists()


def test_a_dry_run_cannot_credit_a_step_that_does_not_exist(goalq, plan, use_model):
    replies = iter([{"asks": [{"what": "x", "steps": [name]}], "walk": []} for name in ("mail", "say")])
    with ScriptedModel(dry_run=lambda _: next(replies)) as model:
        use_model(model)
        ran = goalq("check", plan, "--dry-run")
    assert ran.status == 0 and "Steps cover all" in ran.out and "no step 'mail'" in model.requests[1].text


def test_a_failed_dry_run_keeps_the_plan(goalq, tools, use_model):
    with ScriptedModel(dry_run="Looks fine!", planner={"steps": STEPS}) as model:
        use_model(model)
        ran = goalq("plan", "查茶价", "--dry-run", "--mermaid", "--tools", tools)
    assert ran.status == 1 and ran.out.startswith("flowchart TD") and "The dry run failed" in ran.err


def test_the_estimate_is_in_money_when_the_price_is_known(goalq, plan):
    Path("goalq.toml").write_text(
        'model = "m"\n[models.m]\nprices = {input = 2, output = 10, currency = "CNY"}'
    )
    guess = goalq("check", plan, "--json").json["estimate"]
    assert guess["cost"] == pytest.approx(
        (2 * guess["prompt_tokens"] + 10 * guess["completion_tokens"]) / 1e6
    )
    assert f"{guess['cost']:.4f} CNY" in goalq("check", plan).out


def test_a_template_is_checked_saved_run_and_reviewed(goalq, store, tools):
    Path("price.yaml").write_text(TEMPLATE, encoding="utf-8")
    assert "price (2 s)" in goalq("check", "price.yaml", "--tools", tools).out
    assert goalq("run", "--plan", "price.yaml", "--param", "item=milk", "--tools", tools).out == "3.0\n"
    assert "--template price --param item=" in goalq("template", "save", "price", "price.yaml").err
    goal = goalq(
        "run", "--template", "price", "--param", "item=茶", "--tools", tools, "--json", "--experience"
    ).json
    assert (goal["goal"], goal["answer"]) == ("The price of 茶", 4.5)
    review = goalq("review", goal["id"]).out
    assert "against 2.00 s estimated" in review and "1 of 1 step that ran (100%)" in review
    assert goalq("template", "save", "again", "--goal", goal["id"], "--param", "thing=茶").status == 0
    assert goalq("template", "show", "again").json["steps"][0]["args"] == {"item": "${params.thing}"}
    assert goalq("template", "delete", "price").status == 0
    assert [line.split()[0] for line in goalq("template", "list").out.splitlines()] == ["name", "again"]
    typo = goalq("run", "--template", "agian")
    assert typo.status == 2 and "Did you mean 'again'?" in typo.err

    own = goalq("experience", "add", "Prices are in yuan.", "--about", "milk").out.strip()
    kept = goalq("experience", "list", "--json").json["experience"]
    assert [entry["kind"] for entry in kept] == ["lesson", "plan"]
    assert goalq("experience", "list", "--about", "milk").out.startswith(own)
    assert goalq("experience", "delete").status == 2
    assert goalq("experience", "delete", own).status == 0
    assert "(1)" in goalq("experience", "delete", "--all").err


def test_a_suggested_template_is_accepted_and_then_runs_without_a_model(goalq, store, tools, use_model):
    def planner(request):
        item = "tea" if "Price of tea" in request.text else "milk"
        return {"steps": [{"id": item, "tool": "price", "args": {"item": item}}]}

    with ScriptedModel(planner=planner) as model:
        use_model(model)
        for item in ("tea", "milk", "milk"):
            assert goalq("run", f"Price of {item}", "--tools", tools).status == 0
    shown = goalq("template", "suggest").out
    assert "calls of 3 goals" in shown and "3 model calls" in shown and "Price of ${params.item}" in shown
    assert goalq("template", "suggest", "--accept", "price-0").status == 2
    assert goalq("template", "suggest", "--accept", name := shown.split()[0]).status == 0
    goal = goalq("run", "price of milk.", "--tools", tools, "--json").json
    assert goal["answer"] == 3.0 and f"Template: {name}" in goalq("show", goal["id"]).out


def test_a_plan_that_waits_is_edited_and_then_approved(goalq, store, tools):
    def write(name, item):
        Path(name).write_text(json.dumps([{"id": "a", "tool": "price", "args": {"item": item}}]))
        return name

    waiting = goalq(
        "run", "--plan", write("plan.json", "茶"), "--approve-plan", "--tools", tools, "--json"
    ).json
    edited = goalq("edit", waiting["id"], write("patch.json", "milk"))
    assert edited.status == 0 and f"goalq approve {waiting['id']} plan" in edited.err
    assert goalq("approve", waiting["id"], "plan").status == 0
    assert goalq("run", "--resume", waiting["id"], "--tools", tools).out == "3.0\n"
    assert goalq("edit", waiting["id"], "patch.json").status == 2
