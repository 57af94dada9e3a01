"""After an erasure, a search of all of Redis and the archive finds nothing of the goal."""

import asyncio
import hashlib
import io
import json
from datetime import UTC, datetime

import pytest

from goalq import AsyncClient, Client, InvalidInput, NotFound, StoreFull, redis_keys
from goalq.goal.spec import GoalSpec
from goalq.settings import Settings
from goalq.testing import call
from goalq_api.cli import terminal
from tests.history.harness import places_of
from tests.http.harness import OTHER, Receiver, ok, problem
from tests.support.waiting import until
from tests.workers.harness import held, release, step, task, until_held

MARK = "MARK7Q"
# These name things that workers and tenants have, and not anything about one goal.
NOT_A_GOALS_TEXT = {"queue", "tools", "template", "params", "follows", "notify", "model"}


def marked_goal(stage, webhook):
    """Run a goal with the marker in every field, in what its tools and models give, and in each decision."""
    stage.script(
        step=lambda r: f"did {MARK}" if r.turn else call("refund", amount=500),
        replanner={"steps": [step(f"fail-{MARK}", args={"value": MARK})]},
        answer={MARK: MARK},
    )
    steps = [
        task(f"task-{MARK}", expected_output=MARK),
        step(f"big-{MARK}", "large", args={"text": MARK}),
        step(f"file-{MARK}", "attach", args={"name": MARK, "text": MARK, "times": 20_000}),
        step(f"wait-{MARK}", "wait_for", args={"signal": f"paid:{MARK}"}),
        step(f"mail-{MARK}", "email", args={"to": MARK}),
        step(f"fail-{MARK}", "fail"),
    ]
    fields = {
        "goal": f"Help {MARK}",
        "plan": {"steps": steps},
        "instructions": MARK,
        "concurrency_key": MARK,
        "secrets": {MARK: f"secret-{MARK}"},
        "files": {f"{MARK}.txt": MARK.encode()},
        "context": {MARK: MARK},
        "metadata": {MARK: f"id-{MARK}", "customer": f"id-{MARK}"},
        "output_schema": {"type": "object", "description": MARK},
        "webhook": f"{webhook}?{MARK}",
    }
    free_text = {
        name
        for name, field in GoalSpec.model_fields.items()
        if any(t in str(field.annotation) for t in ("str", "Any"))
    }
    # A goal with untrusted input teaches nothing, so that field has a goal of its own.
    free_text -= {"strategy", "strategy_options", "untrusted_input"}
    assert free_text - NOT_A_GOALS_TEXT <= fields.keys(), "Put the marker in the new field too."
    stage.client.signal(f"paid:{MARK}", MARK)
    handle = stage.client.submit(**fields, experience=True, idempotency_key=MARK)
    handle.wait(60)
    handle.send(MARK, by=MARK)
    handle.reject(reason=MARK, by=MARK)
    goal = handle.wait(60)
    assert goal.status == "completed"
    return goal


@pytest.mark.parametrize("archived", [False, True], ids=["in Redis", "archived"])
def test_a_marker_in_every_field_is_found_nowhere(stage, archived):
    with Receiver() as receiver:
        goal = marked_goal(stage, receiver.url("/hook"))
        ticket = stage.run(step("a"), untrusted_input=MARK, metadata={"customer": f"id-{MARK}"})
        if archived:
            stage.archive(goal, ticket)
    places = " ".join(places_of(MARK, stage.redis.url, stage.folder))
    assert [part for part in ("signal", "experience", "idempotency", "archive") if part not in places] == []
    erased = stage.client.delete(metadata={"customer": f"id-{MARK}"})
    assert (erased.goals, erased.lessons > 0) == ([ticket.id, goal.id], True)
    assert places_of(MARK, stage.redis.url, stage.folder) == []
    assert places_of(goal.id, stage.redis.url, stage.folder) == []


def test_a_running_goal_is_cancelled_and_its_step_leaves_nothing(stage):
    waiting = [
        step(f"wait-{MARK}", "wait_for", args={"signal": MARK}),
        step(MARK, "refund", args={"amount": 500}),
    ]
    handle = stage.submit(held(f"hold-{MARK}"), *waiting)
    until_held(handle, f"hold-{MARK}")
    until(lambda: handle.get().waiting and handle.step(f"wait-{MARK}").waits_for)
    assert stage.client.delete(handle.id).cancelled == 1
    assert places_of(MARK, stage.redis.url, stage.folder) == []
    release(handle, f"hold-{MARK}")
    assert stage.run(step("a")).status == "completed"
    assert places_of(MARK, stage.redis.url, stage.folder) == []
    with pytest.raises(NotFound):
        handle.get()


def test_a_lesson_is_erased_after_its_goal_has_expired(stage):
    stage.script(planner={"steps": [step("a"), step("b", after=["a"], args={"value": "x"})]})
    goal = stage.client.submit(f"Help {MARK}", metadata={"customer": 9}, experience=True, keep_seconds=0.001)
    until(lambda: not stage.keys_of(goal), "the goal to expire")
    assert stage.client.delete(metadata={"customer": 8}).lessons == 0
    assert stage.client.delete(metadata={"customer": 9}).lessons == 1
    assert places_of(MARK, stage.redis.url, stage.folder) == []


def test_an_erasure_names_the_follow_ups_that_stay(stage):
    first = stage.run(step("a"), metadata={"thread": 1})
    stage.archive(first)
    same, other = (stage.run(step("a"), follows=first.id, metadata={"thread": n}) for n in (1, 2))
    stage.archive(other)
    for dry_run in (True, False):
        erased = stage.client.delete(metadata={"thread": 1}, dry_run=dry_run)
        assert (erased.goals, erased.followers) == ([same.id, first.id], [other.id])


def test_a_signal_stays_for_others_unless_its_name_is_the_erased_goals(stage):
    def waits(*names, **fields):
        steps = (
            step(f"s{n}", "wait_for", args={"signal": name, "timeout_seconds": 0})
            for n, name in enumerate(names)
        )
        return stage.run(*steps, max_replans=0, **fields)

    for name in ("prices:c-42x", "paid:c-42"):
        stage.client.signal(name, 1)
    stage.archive(waits("prices:c-42x", "paid:c-42", metadata={"buyer": "c-42"}))
    assert stage.client.delete(metadata={"buyer": "c-42"}).signals == ["prices:c-42x"]
    assert (waits("prices:c-42x").status, waits("paid:c-42").status) == ("completed", "failed")

    handle = stage.submit(step("a", "export"))
    stage.client.signal(until(lambda: [s.waits_for for s in handle.get().steps if s.waits_for])[0], MARK)
    assert stage.client.delete(handle.wait(60).id).signals == []
    assert places_of(MARK, stage.redis.url, stage.folder) == []


def test_erasure_works_on_a_full_redis(redis_server):
    with Client(redis_server.url, settings=Settings()) as client:
        handles = [client.submit(MARK, context="x" * 100_000, metadata={"n": n % 2}) for n in range(4)]
        handles[0].cancel()
        redis_server.client.config_set("maxmemory", 1)
        with pytest.raises(StoreFull):
            client.submit("More")
        assert len(client.delete(metadata={"n": 0}).goals) == 2
        for handle in handles[1::2]:
            client.delete(handle.id)
        assert len(client.list_erasures()) == 3
    assert [places_of(text, redis_server.url) for text in (MARK, handles[1].id)] == [[], []]
    assert redis_server.client.keys(redis_keys.key("lanes")) == []


def test_http_erases_only_the_callers_goals_and_logs_who_asked(stage, site):
    mine, theirs = (site.submit(step("a"), metadata={"user": "甲"}, headers=h) for h in (None, OTHER))
    problem(site.delete(f"/v1/goals/{mine['id']}", headers=OTHER), 404)
    for query in (
        "",
        "?metadata=x",
        "?metadata.user=甲&dryrun=true",
        "?metadata.user=a&metadata.user=甲",
        "?ended_before=soon",
    ):
        problem(site.delete(f"/v1/goals{query}"), 422)
    assert ok(site.delete("/v1/goals?metadata.user=甲&dry_run=true"))["goals"] == [mine["id"]]
    assert ok(site.delete("/v1/goals?metadata.user=甲&by=ann"))["goals"] == [mine["id"]]
    assert ok(site.delete(f"/v1/goals/{theirs['id']}", headers=OTHER))["goals"] == [theirs["id"]]
    problem(site.delete(f"/v1/goals/{mine['id']}"), 404)

    entry = ok(site.get("/v1/erasures"))["erasures"][0]
    assert (entry["by"], entry["goals"], entry["selected_by"]) == ("ann (default)", 1, ["metadata"])
    [entry] = ok(site.get("/v1/erasures", headers=OTHER))["erasures"]
    assert (entry["by"], entry["id_sha256"]) == ("other", hashlib.sha256(theirs["id"].encode()).hexdigest())


def test_the_command_asks_before_erasing_many(stage, goalq, monkeypatch):
    client = stage.client.for_tenant("aged")
    old = [client.submit(plan=[step("a")]).wait(60) for _ in range(2)]
    stage.archive(old[0])
    running, cutoff = client.submit(plan=[held("a")]), datetime.now(UTC).isoformat()
    new = client.submit(plan=[step("a")]).wait(60)
    command = "delete", "--tenant", "aged", "--ended-before", cutoff
    assert "Add --yes" in goalq(*command).err
    assert goalq(*command, "--dry-run").out.split() == [old[1].id, old[0].id]
    monkeypatch.setattr(terminal, "is_interactive", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("\ny\n"))
    assert (goalq(*command).status, len(client.list().goals)) == (1, 4)
    assert "Erased 2 goals." in goalq(*command, "--by", "bo").err
    assert [goal.id for goal in client.list().goals] == [new.id, running.id]
    assert "bo erased 2 goals by ended_before" in goalq("erasures", "--tenant", "aged").out


@pytest.mark.parametrize(
    "how", [{}, {"metadata": {}}, {"id": ""}, {"id": "a", "metadata": {"k": 1}}, {"id": {"k": 1}}]
)
def test_an_erasure_must_say_which_goals(stage, how):
    with pytest.raises(InvalidInput):
        stage.client.delete(**how)


def test_the_async_client_exports_and_erases(stage):
    async def run():
        async with AsyncClient(stage.redis.url, settings=Settings()) as client:
            handle = await client.submit(plan=[step("a", args={"value": 7})])
            await handle.wait(60)
            return await handle.export(), await handle.prompts("a"), await client.delete(handle.id)

    export, prompts, erased = asyncio.run(run())
    assert (json.loads(json.dumps(export))["goal"]["answer"], prompts, erased.goals) == (
        7,
        [],
        [export["id"]],
    )
