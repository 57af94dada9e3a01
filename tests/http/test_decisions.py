"""Who decided what and when, and decisions on a version that is out of date."""

from datetime import UTC, datetime, timedelta

import pytest

import goalq
from tests.http.harness import ok, problem
from tests.workers.harness import done, step

BIG_REFUND = step("pay", "refund", args={"amount": 500})


def mail(to):
    return step("mail", "email", args={"to": to})


def test_a_plan_that_was_edited_is_not_approved_on_the_old_version(site, stage):
    goal = site.run(mail("seen"), approve_plan=True)
    handle, entry = stage.client.handle(goal["id"]), goal["waiting"][0]["id"]
    ok(site.patch(f"/v1/goals/{handle.id}/plan?by=Bo", json={"steps": [mail("unseen")]}))

    assert "edited since" in problem(site.act(goal, f"waiting/{entry}/approve"), 409)
    entry = handle.get().waiting[0].id
    for verdict in ("approve", "reject"):
        assert "version 2, not 1" in problem(site.act(goal, f"waiting/{entry}/{verdict}?version=1"), 409)
    with pytest.raises(goalq.Conflict, match="version 2, not 1"):
        handle.approve(entry, version=1)
    assert (handle.get().status, done(handle)) == ("waiting", [])

    ok(site.act(goal, f"waiting/{entry}/approve?version=2"))
    decisions = handle.wait(60).decisions
    assert done(handle) == ["email unseen"]
    assert [(d.action, d.by, d.plan_version) for d in decisions] == [
        ("edit", "Bo (default)", 2),
        ("approve", "default", 2),
    ]


def test_every_decision_is_logged_with_who_and_when(site, stage):
    started = datetime.now(UTC) - timedelta(seconds=1)
    goal = site.run(BIG_REFUND, approval_seconds=600)
    handle = stage.client.handle(goal["id"])
    [wait] = handle.get().waiting
    assert started < wait.since == wait.expires_at - timedelta(seconds=600)

    ok(site.act(goal, "cancel", reason="重复了", by="李华"))
    handle.cancel()
    handle.retry(by="Al")
    [wait] = handle.wait(60).waiting
    handle.approve(args={"amount": 2**70}, by="Bo")
    cancel, retry, approval = handle.wait(60).decisions
    assert (cancel.action, cancel.by, cancel.reason) == ("cancel", "李华 (default)", "重复了")
    assert (retry.action, retry.by) == ("retry", "Al")
    assert (approval.entry, approval.step, approval.args) == (wait.id, "pay", {"amount": 2**70})
    assert started < cancel.at <= retry.at <= approval.at <= datetime.now(UTC)


def test_a_redo_is_previewed_and_sending_it_twice_runs_it_once(site, stage):
    goal = site.run(step("other"), step("name"), {**mail("al"), "depends_on": ["name"]})
    preview = ok(site.get(f"/v1/goals/{goal['id']}/retry?step=name"))
    assert preview["steps"] == ["name", "mail"]
    assert [(effect["tool"], effect["args"]) for effect in preview["effects"]] == [("email", {"to": "al"})]

    redo = f"retry?version={preview['plan_version']}"
    ok(site.act(goal, redo, step="name"))
    site.settled(goal)
    problem(site.act(goal, redo, step="name"), 409)
    assert done(stage.client.handle(goal["id"]), "echo").count("name") == 2


def test_goals_are_listed_oldest_first_a_page_at_a_time(stage):
    ids = [stage.client.submit("x", queue="unserved", metadata={"order": "age"}).id for _ in range(3)]
    first = stage.client.list(metadata={"order": "age"}, limit=2, oldest_first=True)
    rest = stage.client.list(metadata={"order": "age"}, after=first.next, oldest_first=True)
    assert [goal.id for goal in first.goals + rest.goals] == ids
