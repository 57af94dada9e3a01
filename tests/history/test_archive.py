"""Archived goals and large values read as they did in Redis, and an archive that is down loses nothing."""

import re

import pytest

from goalq import ArchiveUnavailable, Client, Conflict, IdempotencyConflict, NotFound, SetupError, redis_keys
from goalq.settings import Settings
from goalq.store import archiving, document
from goalq.store.archive import location
from goalq.store.archive.objects import objects_at
from goalq.testing import call
from goalq_workers.periodic.archiver import Archiver
from tests.http.harness import OTHER, ok
from tests.support.waiting import until
from tests.workers.harness import done, step, task


def every_read(site, goal, **more):
    """The reply of each GET route about a goal, found in the API's own schema."""
    names = {"id": goal.id, **more}
    paths = ok(site.get("/openapi.json"))["paths"]
    routes = [
        path for path, methods in paths.items() if path.startswith("/v1/goals/{id}") and "get" in methods
    ]
    replies = {path: site.get(re.sub(r"{(\w+)}", lambda m: names[m[1]], path)) for path in routes}
    assert len(replies) >= 9
    assert {path: reply.status_code for path, reply in replies.items()} == dict.fromkeys(replies, 200)
    return {path: reply.content for path, reply in replies.items()}


def test_every_route_gives_the_same_for_an_archived_goal(stage, site):
    stage.script(step=lambda r: "done" if r.turn else call("refund", amount=500), answer="Refunded.")
    file = step("file", "attach", args={"name": "茶.bin", "text": "tea", "times": 30_000})
    handle = stage.submit(task("a"), step("big", "large"), file, metadata={"order": 2**70})
    handle.wait(60)
    handle.approve(by="ann")
    goal = handle.wait(60)
    before, listed = every_read(site, goal, step="a", name="茶.bin"), stage.client.list()
    stage.archive(goal)
    assert stage.keys_of(goal) == []
    assert every_read(site, goal, step="a", name="茶.bin") == before
    assert (handle.wait(1), stage.client.list()) == (goal, listed)
    assert [found.id for found in stage.client.list(metadata={"order": 2**70}, status="completed").goals] == [
        goal.id
    ]
    assert site.get(f"/v1/goals/{goal.id}", headers=OTHER).status_code == 404
    with pytest.raises(Conflict, match="already completed"):
        handle.cancel()


def test_keys_of_every_type_survive_a_document(stage):
    redis, names = stage.client.store.redis, [redis_keys.key(part, "x") for part in redis_keys.GOAL_PARTS[:6]]
    redis.set(names[0], b"\xff")
    redis.hset(names[1], mapping={b"\xfe": b"\x00", **{f"茶{n}": n for n in range(5000)}})
    redis.rpush(names[2], "b", "a", "b")
    redis.sadd(names[3], "a", b"\xff")
    redis.zadd(names[4], {"a": 1798518712123.5, "b": 0})
    redis.xadd(names[5], {"a": "1"})
    keys = document.read_keys("x", stage.client.store.snapshot)
    assert len({stored["type"] for stored in keys.values()}) == 6
    for command in document.commands("y", keys):
        redis.execute_command(*command)
    assert document.read_keys("y", stage.client.store.snapshot) == keys


def test_an_archived_goal_can_be_retried_followed_and_submitted_again(stage):
    steps = (
        step("mail", "email", args={"to": "al"}),
        step("big", "large"),
        step("flaky", "fail", args={"times": 1}),
    )
    last = step("last", after=["mail", "big", "flaky"], args={"value": "${big.text}"})
    handle = stage.submit(*steps, last, max_replans=0, idempotency_key="order-1")
    stage.archive(handle.wait(60))
    assert stage.submit(*steps, last, max_replans=0, idempotency_key="order-1").id == handle.id
    with pytest.raises(IdempotencyConflict):
        stage.submit(*steps, idempotency_key="order-1")

    handle.retry()
    goal = handle.wait(60)
    assert (goal.answer, done(handle, "email al")) == ("茶" * 100_000, ["mail"])
    stage.archive(goal)
    assert handle.get() == goal
    assert goal.id not in [found.id for found in stage.client.list(status="failed").goals]

    stage.script(step="done")
    follower = stage.run(task("a"), follows=goal.id)
    assert '"to":"al"' in stage.calls(follower)[0].text


def test_a_large_result_is_one_object_and_redis_holds_pointers(stage):
    goal = stage.run(step("big", "large"))
    assert (
        goal.answer == stage.client.handle(goal.id).transcript("big")[-1].result == {"text": "茶" * 100_000}
    )
    assert len(stage.objects_of(goal)) == 1
    assert sum(map(stage.redis.client.memory_usage, stage.keys_of(goal))) < 20_000


def test_a_retry_during_archiving_keeps_the_goal_in_redis(stage, monkeypatch):
    handle = stage.submit(step("flaky", "fail", args={"times": 1}), max_replans=0)
    handle.wait(60)
    store, write = stage.client.store, archiving.goals.write

    def write_then_retry(*args):
        write(*args)
        handle.retry()
        handle.wait(60)

    monkeypatch.setattr(archiving.goals, "write", write_then_retry)
    [claimed] = [goal for goal in archiving.claim(store, 0, 0.05, 0, 1000).goals if goal.id == handle.id]
    assert not archiving.archive(store, location.verified(store), claimed)
    assert handle.get().answer == "recovered"


def test_with_the_archive_down_goals_run_and_doctor_and_metrics_say_so(stage, site, goalq):
    old = stage.run(step("a", args={"value": 1}))
    stage.archive(old)
    settings = stage.client.settings.model_copy(update={"archive_after_seconds": 0, "lease_seconds": 0.05})
    archiver = Archiver(stage.client.store, settings)
    with stage.archive_down():
        goal = stage.run(step("big", "large"))
        archiver.tick()
        assert stage.client.get(goal.id).answer == {"text": "茶" * 100_000}
        assert [(found.id, found.status) for found in stage.client.list(limit=2).goals] == [
            (goal.id, "completed"),
            (old.id, "completed"),
        ]
        assert site.get(f"/v1/goals/{old.id}").json()["code"] == "archive_unavailable"
        with pytest.raises(ArchiveUnavailable, match="not this Redis's archive"):
            stage.client.delete(old.id)
        assert "goalq_archive_up 0.0" in site.get("/metrics").text
        assert "FAIL  archive" in goalq("doctor").out
    until(lambda: archiver.tick() is not None and not stage.keys_of(goal), "the goal to be archived")
    assert "goalq_archive_up 1.0" in site.get("/metrics").text
    assert (stage.client.get(goal.id), stage.client.get(old.id)) == (goal, old)


def test_a_step_that_needs_a_large_value_waits_for_the_archive(stage):
    reader = (
        step("pay", "refund", ["big"], args={"amount": 500}),
        step("use", after=["pay", "big"], args={"value": "${big}"}),
    )
    handle = stage.submit(step("big", "large", args={"text": "x"}), *reader)
    handle.wait(60)
    with stage.archive_down():
        handle.approve()
        assert any("archive" in event.data.get("reason", "") for event in handle.events(timeout=30))
    assert handle.wait(60).answer == {"text": "x" * 100_000}


def test_an_archived_goal_expires_with_its_objects(stage):
    kept, goal = (
        stage.run(step("a"), keep_seconds=3600),
        stage.run(step("big", "large"), metadata={"k": "gone"}),
    )
    stage.archive(kept, goal)
    objects, store = stage.objects_of(goal), stage.client.store
    until(lambda: not archiving.expire(store, 0.001))
    until(lambda: not archiving.purge(store))
    with pytest.raises(NotFound):
        stage.client.get(goal.id)
    assert (len(objects), any(path.exists() for path in objects)) == (3, False)
    assert stage.client.get(kept.id) == kept
    assert not any(
        goal.id in str(stage.redis.client.zrange(name, 0, -1))
        for name in stage.redis.client.keys("*:tagged:*")
    )


def test_a_damaged_document_is_named_and_its_goal_can_still_be_erased(stage):
    goal = stage.run(step("a"))
    folder = stage.folder / location.folder_of(stage.rank_of(goal))
    stage.archive(goal)
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(ArchiveUnavailable, match="missing or damaged"):
        stage.client.get(goal.id)
    assert (stage.client.delete(goal.id).goals, folder.exists()) == ([goal.id], False)


def test_a_client_with_another_folder_erases_nothing(stage, tmp_path):
    goal = stage.run(step("a"))
    stage.archive(goal)
    client = Client(stage.redis.url, settings=Settings(archive_url=str(tmp_path)))
    with client, pytest.raises(ArchiveUnavailable, match=re.escape(str(stage.folder))):
        client.delete(goal.id)
    assert stage.client.get(goal.id) == goal


@pytest.mark.parametrize("url", ["ftp://host/x", "s3://", "s3://key:hunter2@bucket", "memory:///"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(SetupError, match="must be a folder") as refusal:
        objects_at(url)
    assert "hunter2" not in str(refusal.value)
