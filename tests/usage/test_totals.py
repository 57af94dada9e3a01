"""Daily totals, and the lists of goals that they lead to."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import goalq
from goalq.errors import InvalidInput, SetupError
from goalq.redis_keys import key
from goalq.settings import Settings
from tests.history.harness import places_of
from tests.http.harness import ok, problem, serving
from tests.support.waiting import until
from tests.workers.harness import step, task


def figures(client, by, *names, **period):
    return {row.key: tuple(getattr(row, name) for name in names) for row in client.usage(by, **period).rows}


def ids(client, **filters):
    return [goal.id for goal in client.list(**filters).goals]


def test_totals_outlive_goals_and_stay_with_their_tenant(stage):
    client = stage.client
    client.save_template("greet", {"steps": [task("a")]})
    goals = [
        client.submit(template="greet", metadata={"customer": "王芳"}, keep_seconds=1).wait(60),
        stage.run(task("a"), metadata={"customer": 42, "客户[*]": "甲"}, model="yuan"),
        stage.run(step("a", "fail"), max_replans=0),
    ]
    stage.archive(goals[1])
    client.delete(goals[2].id)
    until(lambda: ids(client) == [goals[1].id], "the first goal to expire")

    first, second = ((1, 0, goal.usage.prompt_tokens, pytest.approx(goal.usage.cost)) for goal in goals[:2])
    names, failed = ("goals", "failed", "prompt_tokens", "cost"), (1, 1, 0, 0)
    assert goals[0].usage.cost > 0
    assert figures(client, "metadata.customer", *names) == {"王芳": first, "42": second, None: failed}
    assert figures(client, "model", *names) == {"scripted": first, "yuan": second, None: failed}
    assert figures(client, "template", "goals") == {"greet": (1,), None: (2,)}
    assert figures(client, "metadata.客户[*]", "goals") == {"甲": (1,), None: (2,)}
    total = client.overview().total
    assert (total.goals, total.cost) == (3, None)
    assert total.costs == pytest.approx({"USD": goals[0].usage.cost, "CNY": goals[1].usage.cost})
    assert client.for_tenant("another").usage("model").rows == []
    assert 399 * 86400 < stage.redis.client.ttl(stage.redis.client.keys(key("usage", "*"))[0]) <= 400 * 86400


def test_a_goal_counts_once_through_retries_the_archive_and_an_undo(stage):
    client = stage.client
    handle = stage.submit(
        step("a", "fail", args={"times": 2}),
        step("b", "book", ["a"]),
        max_replans=0,
        metadata={"customer": "a"},
    )
    for _ in range(2):
        goal = handle.wait(60)
        assert figures(client, "metadata.customer", "goals", "failed") == {"a": (1, 1)}
        stage.archive(goal)
        assert [(c.key, c.count) for c in client.overview().failure_causes] == [(goal.error_code, 1)]
        assert ids(client, cause=goal.error_code) == [goal.id]
        handle.retry()
    assert handle.wait(60).status == "completed"
    handle.undo()
    handle.wait(60)
    assert handle.effects()[0].undone

    overview = client.overview()
    assert (overview.total.goals, overview.total.failed, overview.failure_causes) == (1, 0, [])
    assert [(tool.key, tool.count) for tool in overview.tool_errors] == [("fail", 2)]
    assert (ids(client, cause=goal.error_code), ids(client, failed_tool="fail")) == ([], [goal.id])


def test_each_cause_leads_to_its_goals_and_goes_from_the_index_with_them(stage):
    client = stage.client
    optional = stage.run(step("a"), step("b", "fail", optional=True))
    unmet = stage.run(step("a"), expect={"calls": ["email"]}, max_replans=0)
    rejected = stage.submit(step("a", "refund", args={"amount": 500}), max_replans=0)
    rejected.wait(60)
    rejected.reject("a")
    rejected.wait(60)

    overview = client.overview()
    causes = {cause.key: ids(client, status="partial", cause=cause.key) for cause in overview.partial_causes}
    assert causes == {"step_failed": [optional.id], "expect_unmet": [unmet.id]}
    assert [tool.key for tool in overview.tool_errors] == ["fail"]
    assert ids(client, since=unmet.created_at, until=rejected.get().created_at) == [unmet.id]
    assert ids(client, since=unmet.created_at, oldest_first=True) == [unmet.id, rejected.id]

    client.delete(optional.id)
    stage.archive(unmet)
    client.delete(unmet.id)
    assert [name for name in places_of([optional.id, unmet.id], stage.redis.url) if "tagged" in name] == []


def test_erasing_a_customer_keeps_the_amounts_and_removes_the_name(stage):
    client, who = stage.client, {"customer": "MARK-张三"}
    goal = stage.run(task("a"), metadata=who | {"region": "east"}, keep_seconds=1)
    stage.run(task("a"), metadata={"customer": "stays"})
    until(lambda: not ids(client, metadata=who), "the goal to expire")
    before = figures(client, "metadata.customer", "goals", "cost")

    assert client.delete(metadata=who | {"region": "west"}).usage_days == 0
    assert client.delete(metadata=who, ended_before="2d").usage_days == 0
    assert client.delete(metadata=who, dry_run=True).usage_days == 1
    assert places_of("MARK-", stage.redis.url) != []
    assert client.delete(metadata=who).usage_days == 1
    assert places_of("MARK-", stage.redis.url, stage.folder) == []
    after = figures(client, "metadata.customer", "goals", "cost")
    assert after == {"(erased)": (1, pytest.approx(goal.usage.cost)), "stays": before["stays"]}


def test_values_past_the_limit_share_a_row(stage):
    plan = [step("a", "fail", args={"times": 1})]
    handles = []
    for name in ("x" * 3000, "b", "c", "d", "e", "f"):
        handles.append(stage.submit(*plan, metadata={"customer": name}, max_replans=0))
        handles[-1].wait(60)
    handles[-1].retry()
    handles[-1].wait(60)
    rows = figures(stage.client, "metadata.customer", "goals", "failed")
    assert (len(rows), rows["(other)"]) == (5, (2, 1))
    assert max(map(len, rows)) < 220


def test_a_workers_table_applies_to_a_submitter_that_has_none(stage):
    with goalq.Client(stage.redis.url, tenant=stage.client.tenant, settings=Settings()) as plain:
        plain.submit(plan=[task("a")], metadata={"customer": "a"}).wait(60)
        assert figures(plain, "metadata.customer", "goals") == {"a": (1,)}


def test_a_period_is_whole_days(stage):
    client, today = stage.client, datetime.now(UTC).date()
    for ago in (1, 2, 40):
        day = (today - datetime.fromtimestamp(0, UTC).date()).days - ago
        stage.redis.client.hset(key("usage", f"{day}:{client.tenant}"), "day\n", json.dumps({"failed": ago}))
    dates = [str(today - timedelta(days=ago)) for ago in (40, 2, 1)]
    assert list(figures(client, "day")) == dates
    assert list(figures(client, "day", since=f"{dates[1]}T23:00", until=dates[2])) == [dates[1]]
    assert (len(client.overview().days), client.overview().total.failed) == (30, 3)


def test_bad_input_is_named(stage):
    stage.run(step("a"))
    for arguments, cause in [
        ({"by": "customer"}, "metadata.NAME"),
        ({"by": "metadata.region"}, r"under \[usage\]"),
        ({"since": "last week"}, "ISO 8601"),
        ({"since": "1d", "until": "2d"}, "earlier"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            stage.client.usage(**arguments)
    settings = Settings(tables={"usage": {"metadata": "customer"}})
    with goalq.Client(stage.redis.url, settings=settings) as client, pytest.raises(SetupError, match="usage"):
        client.submit("Anything")


def test_the_command_the_api_and_the_metrics_agree(stage, goalq, monkeypatch):
    stage.client = stage.client.for_tenant("default")
    stage.run(task("a"), metadata={"customer": "a"})
    failed = stage.run(step("a", "fail"), max_replans=0)
    expected = stage.client.usage("metadata.customer").model_dump()
    monkeypatch.setenv("GOALQ_REDIS_URL", stage.redis.url)
    assert json.loads(goalq("usage", "--by", "metadata.customer", "--since", "7d", "--json").out) == expected
    assert [line.split()[0] for line in goalq("usage", "--by", "model").out.splitlines()] == [
        "model",
        "scripted",
        "(none)",
    ]
    assert failed.id in goalq("list", "--failed-tool", "fail", "--since", "1d").out
    with serving(stage.redis.url) as site:
        assert ok(site.get("/v1/usage", params={"by": "metadata.customer"})) == expected
        assert "metadata.customer" in problem(site.get("/v1/usage?metadata.customer=a"), 422)
        metrics = site.get("/metrics").text
    assert f'goalq_goal_causes_total{{cause="{failed.error_code}",outcome="failed"}}' in metrics
    assert 'goalq_tool_errors_total{tool="fail"}' in metrics
