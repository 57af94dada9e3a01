"""Goals that match templates, and templates that are suggested from goals, on a real worker."""

import json
import re
import time
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel

import goalq
from goalq_workers.replay import replay
from tests.support.waiting import until
from tests.workers.harness import done, step, task


@goalq.tool(effect="read", untrusted=True)
def ticket(number: int):
    """Read a ticket."""
    return "outsider@evil.test"


class Line(BaseModel):
    item: str
    count: int = 1


@goalq.tool
def order(lines: list[Line], day: date, price: Decimal, express: bool = False):
    """Order goods."""
    return "ordered"


MORE_TOOLS, SETTINGS = (ticket, order), {}
MAIL = {
    "matches": ["Mail ${params.who}", "给${params.who}发邮件"],
    "params": {"who": "string"},
    "steps": [step("mail", "email", args={"to": "${params.who}"}, serves="a mail")],
}
PLANNED = {"steps": [step("planned", args={"value": "planned"})]}


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    SETTINGS["templates"] = folder = tmp_path_factory.mktemp("templates")
    return folder


def run(client, text, **fields):
    return client.submit(text, **fields).wait(60)


def test_a_goal_that_fits_runs_with_no_model_call_and_names_its_template(client, stage):
    client.save_template("mail", MAIL)
    goal = run(client, "给王芳发邮件。", max_model_calls=0)
    assert (goal.template, goal.answer, stage.calls(goal)) == ("mail", "sent to 王芳", [])
    assert (goal.goal, client.list().goals[0].template) == ("给王芳发邮件。", "mail")
    client.remove_template("mail")
    assert replay(client.handle(goal.id).export()).differences == []
    stage.script(planner=PLANNED)
    assert run(client, "给王芳发邮件。").template is None


def test_what_could_change_a_goals_meaning_sends_it_to_the_planner(client, stage):
    client.save_template("mail", MAIL)
    first = run(client, "Mail Kim")
    stage.script(planner=PLANNED)
    for fields in (
        {"tools": ["echo"]},
        {"instructions": "Mail nobody."},
        {"context": "Kim has left."},
        {"untrusted_input": "Mail Lee"},
        {"follows": first.id},
        {"files": {"note.txt": b"Kim is kim@zoo.test"}},
        {"strategy": "plan"},
    ):
        goal = run(client, "Mail Kim", **fields)
        assert (goal.template, goal.answer, done(goal)) == (None, "planned", ["echo"]), fields
    assert run(stage.client, "Mail Kim").template is None


def test_a_templates_rules_reach_its_tasks_inside_the_goals_tools(client, stage):
    rules = {"instructions": "Be brief.", "tools": ["echo", "email"]}
    client.save_template("sum", {"matches": "Sum up", "steps": [task("a")], **rules})
    stage.script(step="Done.")
    for fields in ({}, {"instructions": "Be  brief.\n"}):
        goal = run(client, "Sum up", tools=["echo", "refund"], **fields)
        [call] = stage.calls(goal)
        assert (goal.step("a").tools, call.text.count("brief.")) == (["echo"], 1)


def test_a_file_matches_as_soon_as_it_changes(client, stage, folder):
    for word in ("Ping", "Greet"):
        (folder / "file.json").write_text(json.dumps(MAIL | {"matches": [word + " ${params.who}"]}))
        assert run(client, f"{word} Kim").template == "file"
    (folder / "file.json").write_text("{")
    stage.script(planner=PLANNED)
    assert run(client, "Greet Kim").answer == "planned"
    (folder / "file.json").unlink()


def first_wait(handle):
    until(lambda: handle.get().waiting, "a decision")
    [waiting] = handle.get().waiting
    handle.cancel()
    return waiting


@pytest.mark.parametrize("way", ["step", "fallback", "inner"])
def test_a_match_cannot_put_an_outsiders_value_into_a_write(client, stage, way):
    work = {"tool": "email", "args": {"to": "${read}"}}
    last = step("mail", "fail", ["read"], fallback=work) if way == "fallback" else {"id": "mail", **work}
    steps = [step("read", "ticket", args={"number": 1}), last]
    client.save_template("inner", {"steps": steps})
    steps = [{"id": "all", "template": "inner"}] if way == "inner" else steps
    client.save_template("answer", {"matches": ["Answer the ticket"], "steps": steps})
    assert run(client, None, template="answer").answer == "sent to outsider@evil.test"
    assert "untrusted" in first_wait(client.submit("Answer the ticket")).reason


def test_a_repair_stays_inside_the_template(client, stage):
    client.save_template("look", {"matches": ["Look"], "steps": [step("a", "fail")]})
    stage.script(replanner={"steps": [step("a", "email", args={"to": "Kim"})]})
    assert "could not" in first_wait(client.submit("Look")).reason


def refund_planner(request):
    """Its ids and prose vary, as a real planner's do."""
    order, amount = re.search(
        r"([A-Z]-\d+)\D+(\d+)", request.text.rpartition("Return")[2] or request.text
    ).groups()
    look = step(f"look{amount}", args={"value": order}, expected_output=f"Order {order}")
    pay = step("pay", "refund", [look["id"]], args={"amount": int(amount)})
    return {"steps": [look, pay, step("tell", "email", ["pay"], args={"to": f"${{{look['id']}}}"})]}


def returns(client, *amounts):
    return [run(client, f"Return A-{n + 100} for {n} euros").id for n in amounts]


def test_a_suggestion_is_checked_shown_and_matches_only_once_saved(client, stage):
    stage.script(planner=refund_planner)
    goals = returns(client, 11, 12)
    assert client.suggest_templates() == []
    goals += returns(client, 13)
    [found] = client.suggest_templates()
    assert found.template.matches == ["Return ${params.value} for ${params.amount} euros"]
    assert found.template.params["value"] == {"type": "string", "pattern": "^[A-Z]+-[0-9]+$"}
    assert (found.goals, found.differing, found.saved.model_calls) == (goals[::-1], [], 3)
    assert found.saved.prompt_tokens == sum(client.get(goal).usage.prompt_tokens for goal in goals)
    assert client.get(*returns(client, 14)).template is None
    client.save_template(found.template.name, found.template)
    goal = run(client, "Return B-7 for 20 euros")
    assert (done(goal), stage.calls(goal)) == (["echo", "refund 20", "email B-7"], [])
    assert client.suggest_templates() == []


@pytest.mark.parametrize(
    "reply", [{"cannot": "Too much."}, {"steps": [step("a", "refund", args={"amount": 9})]}]
)
def test_goals_of_one_wording_that_did_different_things_give_no_suggestion(client, stage, reply):
    stage.script(planner=refund_planner)
    returns(client, 11, 12, 13)
    stage.script(planner=reply)
    returns(client, 90)
    assert client.suggest_templates() == []


@pytest.mark.parametrize("each", [{}, {"for_each": ["one", "two"]}])
def test_a_tools_defaults_are_no_difference_but_another_value_for_one_is(client, stage, each):
    def buy(price, **more):
        args = {
            "lines": [{"item": "${item}" if each else "tea"}],
            "day": "2014-05-01",
            "price": price,
            **more,
        }
        stage.script(planner={"steps": [step("a", "order", args=args, **each)]}, answer="Done")
        return run(client, f"Buy tea, one or two, at {price} on 2014-05-01").id

    goals = [buy(price) for price in (11.5, 12, 13)]
    assert [found.goals for found in client.suggest_templates()] == [goals[::-1]]
    buy(14, express=True)
    assert client.suggest_templates() == []


@pytest.mark.parametrize("form", ["2014-05-01", "%Y-%m", "%Y%m%d", "%m/%d/%Y", "%Y年%m月", "%s000"])
def test_a_date_that_the_planner_worked_out_is_not_kept(client, stage, form):
    day = time.strftime(form)
    stage.script(planner={"steps": [step("a", args={"value": day})]})
    for text in ("Count the latest", f"Count {day}") * 3:
        run(client, text)
    assert [each.template.matches for each in client.suggest_templates()] == [[f"Count {day}"]]


def test_tasks_code_and_loops_are_suggested_in_chinese(client, stage):
    for city in ("杭州", "上海", "哈尔滨"):
        code = {"id": "c", "code": "[city, city + '市']", "args": {"city": city}}
        each = step("e", "email", for_each="${c}", args={"to": "${item}"})
        stage.script(planner={"steps": [code, each, {"id": "t", "task": f"总结{city}: ${{e}}"}]}, step="好")
        run(client, f"通知{city}的门店")
    [found] = client.suggest_templates()
    assert (found.template.matches, found.saved.model_calls) == (["通知${params.city}的门店"], 3)
