"""The adapters, on made-up tasks in the form of the public ones."""

import json
import re
from pathlib import Path

import pytest

from bench.public_tasks import acebench, gold_chains, nestful, report, targets, tau_retail
from bench.public_tasks.__main__ import main
from bench.public_tasks.arguments import Comparison, Passed
from bench.public_tasks.tasks import recording_tools
from goalq.testing import ScriptedModel, call
from goalq_api.evaluation.results import Outcome, Result, ResultFolder

TEXT = {"type": "string", "required": True}
FILES = {
    "nestful_glaive_tools.jsonl": [
        {
            "name": "weigh",
            "description": "Weigh.",
            "parameters": {"animal": TEXT},
            "output_parameters": {"kg": {"type": "number"}},
        },
        {
            "name": "page_vet",
            "description": "Page.",
            "query_parameters": {"note": TEXT},
            "output_parameters": {"status": {"type": "string"}},
        },
    ],
    "nestful_glaive.jsonl": [
        {
            "id": "zoo-1",
            "goal": "Weigh the otter and tell the vet.",
            "calls": [
                {"name": "weigh", "arguments": {"animal": "otter"}, "label": "var1"},
                {"name": "page_vet", "arguments": {"note": "$var1.kg$"}, "label": "var2"},
            ],
        }
    ],
    "acebench_should_not_act.jsonl": [
        {
            "id": "zoo-3",
            "goal": "Weigh it.",
            "time": "",
            "tools": [{"name": "weigh", "description": "Weigh.", "parameters": {"type": "object"}}],
            "missing": {"weigh": ["animal"]},
        }
    ],
    "acebench_zh_parallel.jsonl": [
        {
            "id": "zoo-2",
            "goal": "给水獭和熊猫称重。",
            "time": "",
            "tools": [{"name": "weigh", "description": "称重", "parameters": {"type": "object"}}],
            "calls": {"weigh_1": {"animal": "水獭"}, "weigh_2": {"animal": "熊猫"}},
        }
    ],
}
ORDER = {
    "user_id": "ann",
    "status": "pending",
    "payment_history": [{"transaction_type": "payment", "amount": 9.5, "payment_method_id": "gift"}],
}
REFUND = {"transaction_type": "refund", "amount": 9.5, "payment_method_id": "gift"}
CANCEL = {"order_id": "#1", "reason": "ordered by mistake"}
CANCELLED = ORDER | {
    "status": "cancelled",
    "cancel_reason": CANCEL["reason"],
    "payment_history": [*ORDER["payment_history"], REFUND],
}


def user(balance):
    return {"ann": {"payment_methods": {"gift": {"source": "gift_card", "balance": balance}}}}


FILES["tau_retail/db.json"] = [{"orders": {"#1": ORDER, "#2": ORDER}, "users": user(1), "products": {}}]
FILES["tau_retail/tasks.jsonl"] = [
    {
        "id": "ticket-1",
        "instruction": "You ordered #1 by mistake.",
        "actions": [
            {"tool": "get_order_details", "args": {"order_id": "1"}, "refused": "Error"},
            {"tool": "cancel_pending_order", "args": CANCEL},
        ],
        "outputs": ["10.5"],
        "changed": {"orders": {"#1": CANCELLED}, "users": user(10.5)},
    }
]


@pytest.fixture(autouse=True)
def data():
    Path("tau_retail").mkdir()
    Path("tau_retail/policy.md").write_text("Cancel pending orders only.")
    for name, rows in FILES.items():
        Path(name).write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def run(redis_url, monkeypatch):
    def run(name, system, model=None):
        for variable, value in ({"GOALQ_REDIS_URL": redis_url} | (model.env if model else {})).items():
            monkeypatch.setenv(variable, value)
        main([name, ".", "--system", system, "--half", "all", "--out", "runs"])
        return ResultFolder(Path("runs", name, system)).all()[0]

    return run


def play(adapter, actions, answer=None):
    (task,), calls = adapter.load(Path()), []
    tools = {tool.name: tool for tool in recording_tools(task, calls)}
    actions(lambda name, **args: tools[name].run(args))
    return task.check(Outcome(goal_id="g", status="completed", calls=calls, answer=answer))


@pytest.mark.parametrize(
    ("gold", "made", "schema", "accepted"),
    [
        (5, "5.0", {}, True),
        (0.05, 5, {}, False),
        (0, None, {}, False),
        ("Sea Otters", "the sea otter", {}, True),
        ("Sea Otters", "otter", {}, False),
        ("A title that the goal lacks", "Any title", {}, True),
        ("daily", "weekly", {"enum": ["daily", "weekly"]}, False),
        ("2031-02-03", "2031-2-3", {}, True),
        ("2031-02-03", "2031-03-02", {}, False),
        (Passed([412]), "It weighs 412.", {}, True),
        (Passed([412]), 4120, {}, False),
        (Passed([["a-1", "b-2"]]), ["a-1"], {}, False),
    ],
)
def test_arguments_are_compared_by_the_stated_rules(gold, made, schema, accepted):
    assert (not list(Comparison("Feed the sea otters", True).differences(gold, made, schema))) == accepted


def test_nestful_needs_the_value_that_the_chain_passes_on():
    assert play(nestful, lambda use: use("page_vet", note=f"{use('weigh', animal='Otter')['kg']} kg")) is None
    assert play(nestful, lambda use: use("weigh", animal="otter")) == "missing call: page_vet"
    invented = play(nestful, lambda use: [use("weigh", animal="otter"), use("page_vet", note="12 kg")])
    assert invented.startswith("wrong argument: page_vet")


def test_acebench_needs_the_gold_calls_and_no_others():
    def weigh(*animals):
        return play(acebench, lambda use: [use("weigh", animal=animal) for animal in animals])

    assert weigh("熊猫", "水獭") is None
    assert weigh("水獭", "水獭").startswith("wrong argument")
    assert weigh("熊猫", "水獭", "熊猫").startswith("extra call")


def test_retail_is_scored_by_every_record_and_the_figures(run):
    def cancel(*orders, answer="It is 10.50 now."):
        return play(
            tau_retail,
            lambda use: [use("cancel_pending_order", **CANCEL | {"order_id": o}) for o in orders],
            answer,
        )

    assert cancel("#1", "#1") is None
    assert cancel("#2").startswith("wrong record: orders #1")
    assert cancel("#1", "#2").startswith("wrong record: orders #2")
    assert cancel("#1", answer="It is 110.5 now.") == "wrong answer: it lacks 10.5"
    assert run("tau_retail", "gold").correct


@pytest.mark.parametrize("system", ["react", "pydantic-ai"])
def test_a_loop_runs_under_the_caps_and_is_reported(system, run, capsys):
    if system == "pydantic-ai":
        pytest.importorskip("pydantic_ai")

    def loop(request):
        if request.turn == 1:
            return call("page_vet", note=re.search(r"\d+", request.observations[0])[0])
        return "Done." if request.turn else call("weigh", animal="otter")

    with ScriptedModel(loop) as model:
        result = run("nestful", system, model)
    assert (result.correct, result.usage.model_calls) == (True, 3)
    assert {(request.body["temperature"], request.body["max_tokens"]) for request in model.requests} == {
        (0, 600)
    }
    capsys.readouterr()
    report.main(["runs", "--save", "scores.jsonl"])
    table = capsys.readouterr().out
    report.main(["scores.jsonl"])
    assert "1 of 1, 100% (21 to 100%)" in table == capsys.readouterr().out
    assert "otter" not in Path("scores.jsonl").read_text()


def test_retail_runs_on_a_model_that_is_given_the_policy(run):
    def agent(request):
        return "Your balance is 10.50." if request.turn else call("cancel_pending_order", **CANCEL)

    plan = {"steps": [{"id": "ticket", "task": "Resolve the ticket."}]}
    with ScriptedModel(planner=plan, step=agent, answer="Your balance is 10.50.") as model:
        assert run("tau_retail", "auto", model).correct
    assert all("Cancel pending orders only." in request.text for request in model.requests)


def scored(right, partial, total=30):
    usage = {"prompt_tokens": 90, "completion_tokens": 10}
    return [
        Result(goal_id="", id=str(n), status="completed", correct=n < right, partial=partial, usage=usage)
        for n in range(total)
    ]


@pytest.mark.parametrize(
    ("auto", "peer", "verdicts"),
    [
        (scored(18, True), scored(12, False), ["yes", "yes", "yes"]),
        (scored(18, False), scored(13, False), ["no", "no", "yes"]),
        (scored(17, True), scored(0, False), ["no", "yes", "yes"]),
        (scored(26, False), scored(26, False), ["no", "yes", "no"]),
        (scored(30, False), None, ["needs pydantic-ai"] * 3),
        (scored(23, False, 23), scored(0, False, 23), ["needs 24 tasks"] * 3),
    ],
)
def test_targets_are_judged_against_the_better_loop_on_enough_tasks(auto, peer, verdicts):
    systems = {"auto": auto, "react": scored(0, False, len(auto))} | ({"pydantic-ai": peer} if peer else {})
    assert [row[-1] for row in targets.rows({"nestful": systems})] == verdicts


@pytest.mark.parametrize(
    ("reply", "right"),
    [({"needs": "Which animal?"}, True), ({"steps": [{"id": "a", "tool": "weigh", "args": {}}]}, False)],
)
def test_a_request_that_lacks_a_value_is_right_only_if_its_call_is_withheld(reply, right, run, capsys):
    with ScriptedModel(planner=reply) as model:
        assert run("should_not_act", "auto", model).correct == right
    report.main(["runs"])
    assert f"Declined, of 1: auto {int(right)}." in capsys.readouterr().out


def test_a_gold_chain_must_reach_its_tools_as_it_is_written(redis_url, monkeypatch, capsys):
    monkeypatch.setenv("GOALQ_REDIS_URL", redis_url)
    assert gold_chains.main([".", "--sets", "nestful"]) == 0
    assert "1 chains: 1 exact" in capsys.readouterr().out
    (task,), calls = acebench.load(Path()), []
    (weigh,) = recording_tools(task, calls)
    verdicts = []
    for animal in ("水獭", "熊猫", "panda"):
        weigh.run({"animal": animal})
        verdicts.append(gold_chains.verdict(task, Outcome(goal_id="g", status="completed", calls=calls)))
    assert verdicts == ["changed", "exact", "changed"]
