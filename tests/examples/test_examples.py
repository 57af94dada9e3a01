"""Each example is run as its README says, on real Redis, and judged by what it leaves behind."""

import csv
import email.policy
import json
import os
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

import goalq
from goalq.testing import ScriptedModel
from tests.support.redis_server import RedisServer

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server, goalq.Client(server.url) as client:
        yield client


@pytest.fixture
def run(client):
    def run(name, *flags, status=0, env=None):
        command = [sys.executable, "-B", EXAMPLES / "run.py", name, "--json", *flags]
        env = {**os.environ, "GOALQ_REDIS_URL": client.store.url, **(env or {})}
        ran = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=100)
        assert ran.returncode == status, ran.stderr.decode()[-3000:]
        return client.get(json.loads(ran.stdout)["id"])

    return run


def written(name):
    return Path("output", name).read_text(encoding="utf-8")


def calls(client, goal, step):
    return [entry for entry in client.handle(goal.id).transcript(step) if entry.type == "result"]


def test_missing_data_adds_a_step_to_the_product_review(run, client):
    goal = run("product_review")
    assert goal.step("竞品").depends_on == goal.step("反馈").depends_on == []
    (replan,) = client.review(goal.id).replans
    assert (replan.added, [(c.step, c.code) for c in replan.causes]) == (["询价"], [("竞品", "revision")])
    assert "森语 Mini" in replan.causes[0].reason
    slides = written("产品评审.md")
    assert slides.count("\n---\n") == 3 and "森语 Mini：999 元" in slides and "噪声（2.3 分）" in slides
    assert client.handle(goal.id).artifact("产品评审.md").decode() == slides


def test_three_files_become_a_mailed_report_with_prompts_that_do_not_grow(run, client):
    sizes = []
    for rows in (1_000, 100_000):
        goal, totals = run("sales_report", "--rows", str(rows)), Counter()
        regions = dict(csv.reader(written("regions.csv").splitlines()))
        cities = {line[0]: line[2] for line in csv.reader(written("customers.csv").splitlines())}
        for order in (orders := list(csv.DictReader(written("orders.csv").splitlines()))):
            totals[regions[cities[order["customer"]]]] += Decimal(order["amount"])
        mail = email.message_from_string(written("report.eml"), policy=email.policy.default)
        (chart,) = mail.iter_attachments()
        assert (len(orders), len(totals), goal.partial) == (rows, 4, False)
        for region, total in totals.items():
            assert f"{region}: {total}" in mail.get_body().get_content()
            assert f">{total:,}<".encode() in chart.get_content()
        prompts = [prompt for job in ("plan", "report") for prompt in client.handle(goal.id).prompts(job)]
        assert f"{rows:,} rows" in str(prompts[0].messages) and len(prompts) == goal.usage.model_calls
        sizes.append([len(json.dumps(prompt.messages)) for prompt in prompts])
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


def test_three_agents_coach_a_runner(run, client):
    goal = run("running_coach")
    assert [step.agent for step in goal.steps] == ["analyst", "coach", "writer"]
    refused, saved = calls(client, goal, "plan")
    assert "risks injury" in refused.error and saved.error is None
    weeks = list(csv.DictReader(written("training_plan.csv").splitlines()))
    assert [float(week["total_km"]) for week in weeks] == [22, 23, 25, 15]
    assert "from 14 to 20 km a week" in goal.answer and "Build up to 25 km" in goal.answer


def test_the_refactor_writes_only_after_approval(run, client):
    def sources(folder):
        return {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.py")}

    original = sources(EXAMPLES / "logging_refactor/project")
    goal = run("logging_refactor", status=3)
    (wait,) = goal.waiting
    assert (wait.kind, wait.step) == ("approval", "write") and '+        log.error("Error' in wait.args[
        "diff"
    ]
    assert sources(Path("output/project")) == original
    client.handle(goal.id).approve(wait.id)
    goal = run("logging_refactor", "--resume", goal.id)
    assert [step.status for step in goal.steps] == ["completed"] * 7
    assert "print(" not in "".join(sources(Path("output/project")).values())
    assert 'log.warning(f"Warning: {item}' in written("project/stock.py")
    assert goal.step("tests_before").result == {"passed": 2, "printed": 6}
    assert goal.step("tests_after").result == {"passed": 2, "printed": 0}
    assert sources(EXAMPLES / "logging_refactor/project") == original


def test_the_report_goes_round_a_failed_source_and_past_a_critic(run, client):
    goal = run("go_frameworks")
    assert len([step for step in goal.steps if step.parent is None]) == 6
    (replan,) = client.review(goal.id).replans
    assert replan.replaced == ["speed"] and "'latest' is damaged" in replan.causes[0].reason
    assert [goal.step(f"text:critique{n}").result["accept"] for n in (1, 2)] == [False, True]
    report = written("go_frameworks.md")
    assert "Recommendation" in report and "Recommendation" not in goal.step("text:draft1").result
    assert "| Fiber | fasthttp | 120,000 |" in report and "archive" in report


def test_the_survey_accounts_for_all_300(run):
    goal = run("company_survey")
    rows = list(csv.DictReader(written("survey.csv").splitlines()))
    names = [row["name"] for row in rows]
    assert names == goal.step("names").result and len(set(names)) == 300
    failed = [row["name"] for row in rows if row["status"] == "failed"]
    errors = [step.error for step in goal.steps if step.status == "failed"]
    assert errors == [f"LookupError: {name} is not in the register." for name in failed] and len(failed) == 10
    assert sum(bool(row["staff"]) for row in rows) == 290
    assert (goal.partial, goal.replans, goal.usage.model_calls) == (True, 0, 2)
    assert all(name in goal.answer for name in failed)


def test_real_uses_the_endpoint_that_is_set(run):
    plan = {"steps": [{"id": "log", "tool": "training_log"}]}
    with ScriptedModel(planner=plan) as endpoint:
        goal = run("running_coach", "--real", env=endpoint.env)
    assert goal.answer["weekly_km"] == [14, 16, 17, 20]
    assert "10 km race" in endpoint.calls("planner")[0].text
