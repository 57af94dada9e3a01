"""Where a goal gets the fields that it leaves out: the goal that it follows, and `[defaults]`."""

from datetime import UTC, datetime

import pytest

import goalq
from goalq.errors import SetupError
from goalq.goal.defaults import read_defaults
from goalq.settings import Settings
from goalq.store.goals import queries
from tests.support.waiting import until
from tests.workers.harness import done, step, task

DEFAULTS = {
    "deadline_seconds": 900,
    "tools": ["echo"],
    "max_replans": 0,
    "approval_seconds": 600,
    "metadata": {"team": "desk"},
}
SETTINGS = {"tables": {"defaults": DEFAULTS}}


def fields(stage, goal_id):
    return queries.submitted_fields(stage.client.store, goal_id, "default")


def test_defaults_bind_a_goal_that_sets_none_and_give_way_to_its_own(stage):
    refused = stage.submit(step("a", "email", args={"to": "al"}))
    assert refused.wait(60).status == "failed" and done(refused) == []
    assert fields(stage, refused.id).items() >= DEFAULTS.items()

    own = stage.run(step("a", "email", args={"to": "al"}), tools=["email"], max_replans=3, metadata={})
    assert own.status == "completed" and own.metadata == {}
    assert queries.record(stage.client.store, own.id).max_replans == 3


def test_a_workers_defaults_bind_the_goals_of_a_submitter_that_has_no_file(stage):
    with goalq.Client(settings=stage.client.settings.model_copy(update={"tables": {}})) as other:
        refused = other.submit(plan=[step("a", "email", args={"to": "al"})])
        own = other.submit(plan=[step("a", "email", args={"to": "al"})], tools=["email"], max_replans=3)
        assert (refused.wait(60).status, done(refused), own.wait(60).status) == ("failed", [], "completed")
    records = [queries.record(stage.client.store, each.id) for each in (refused, own)]
    assert [(each.max_replans, bool(each.deadline)) for each in records] == [(0, True), (3, True)]
    assert fields(stage, own.id)["approval_seconds"] == 600


def test_rows_and_scheduled_goals_get_the_defaults_beside_their_origin(stage):
    batch = stage.client.submit_batch([{"n": 1}], plan=[step("a", args={"value": "${params.n}"})])
    assert stage.client.get(f"{batch.id}-1").metadata == {"batch": batch.id, "team": "desk"}

    stage.client.schedule(id="once", at=datetime.now(UTC), plan=[step("a")], max_replans=3)
    [goal] = until(lambda: stage.client.list(metadata={"schedule": "once"}).goals, "the schedule to fire")
    assert goal.metadata["team"] == "desk" and queries.record(stage.client.store, goal.id).max_replans == 3


def test_a_changed_default_does_not_make_a_repeated_submission_a_conflict(stage):
    first = stage.submit(step("a"), idempotency_key="order-1")
    with goalq.Client(settings=stage.client.settings.model_copy(update={"tables": {}})) as other:
        assert (
            other.submit("A test goal", plan={"steps": [step("a")]}, idempotency_key="order-1").id == first.id
        )


def test_a_follow_up_inherits_what_it_leaves_out_through_the_whole_chain(stage):
    stage.script(step="No news.", answer="No news.")
    given = {
        "tools": ["echo", "fail"],
        "instructions": "Never refund twice.",
        "metadata": {"customer": "c-1"},
    }
    first = stage.run(step("a"), **given, priority="low")
    second = stage.run(step("a"), follows=first.id)
    third = stage.run(task("news"), follows=second.id)
    [request] = stage.calls(third, "step")
    assert "Never refund twice." in str(request.messages) and "refund" not in str(request.tools)
    assert fields(stage, third.id).items() >= given.items() and "priority" not in fields(stage, third.id)

    own = fields(stage, stage.run(step("a"), follows=first.id, tools=["echo"], metadata={}).id)
    assert (own["tools"], own.get("metadata"), own["instructions"]) == (["echo"], None, "Never refund twice.")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"max_token": 5}, r"\[defaults\] in goalq.toml has an unknown key 'max_token'. Did you mean"),
        ({"max_cost": "much"}, "max_cost should be a number"),
        ({"secrets": {"token": "x"}}, "cannot set 'secrets'"),
        ({"follows": "x"}, "cannot set 'follows'"),
    ],
)
def test_bad_defaults_are_named(table, cause):
    with pytest.raises(SetupError, match=cause):
        read_defaults(Settings(tables={"defaults": table}))
