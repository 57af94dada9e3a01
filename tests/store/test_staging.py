"""A change with many new steps is stored in slices, and nobody sees a part of it."""

import json
import random
from itertools import count

import pytest

import goalq
from goalq.plan import StoredStep
from goalq.redis_keys import key
from goalq.settings import Settings
from goalq.store.control import edit
from goalq.store.jobs import staging
from goalq.store.jobs.fencing import GoalEnded
from goalq.store.jobs.lease import Lease, Offer
from goalq.store.jobs.plan_changes import PlanChange
from goalq.store.records import PLAN, step_job
from goalq.store.store import Store
from goalq_planner.strategies.children import with_parent

SIZE = 40
PARENT = StoredStep(id="parent", tool="t")
QUEUES = count()


@pytest.fixture
def client(redis_url, monkeypatch):
    monkeypatch.setattr(staging, "SLICE", 8)
    with goalq.Client(redis_url, settings=Settings()) as client:
        yield client


@pytest.fixture
def after_slices(monkeypatch):
    """Functions to call, one after each slice."""
    actions, run = [], Store.run_together

    def hooked(store, writes):
        reply = run(store, writes)
        if writes[-1].script == "stage" and actions:
            actions.pop(0)()
        return reply

    monkeypatch.setattr(Store, "run_together", hooked)
    return actions


def claimed(client, handle, job):
    lease = Lease(client.store, Offer(handle.id, job))
    lease.claim(60, "the test")
    return lease


def random_steps(prefix, size, outside=()):
    rng, steps = random.Random(size), []
    for n in range(size):
        needs = rng.sample([*outside, *(step.id for step in steps)], min(n, rng.randrange(3)))
        fields = {"depends_on": needs[:1], "soft_depends_on": needs[1:], "optional": n % 3 == 0}
        steps.append(StoredStep(id=f"{prefix}{n}", tool="t", joins=needs[1:] if n % 2 else [], **fields))
    return steps


def expanding(client, others=0, *, source_ends=True):
    """A goal, the lease of its step `parent`, and the change that adds its children."""
    handle = client.submit("Wait", queue=f"q{next(QUEUES)}")
    steps = [StoredStep(id="source", tool="t"), PARENT, *random_steps("other", others)]
    claimed(client, handle, PLAN).patch(PlanChange("plan", steps))
    if source_ends:
        claimed(client, handle, step_job("source")).complete(None)
    lease = claimed(client, handle, step_job("parent"))
    lease.read_untrusted("a mail")
    change = PlanChange("expand", with_parent(PARENT, random_steps("child", SIZE, ["source"]), {}))
    return handle, lease, change


def stored(client, handle):
    """All that the store has of the goal's plan, but for times and the levels of offers."""
    redis, varying = client.store.redis, ("level", "ran", "started_at", "ready_at")
    jobs = {name: json.loads(job) for name, job in redis.hgetall(key("jobs", handle.id)).items()}
    state = json.loads(redis.hget(key("goal", handle.id), "state"))
    events = [fields for _, fields in redis.xrange(key("events", handle.id))]
    return {
        "jobs": {
            name: {k: v for k, v in job.items() if k not in varying and not k.endswith("_at")}
            for name, job in jobs.items()
        },
        "edges": {name: json.loads(each) for name, each in redis.hgetall(key("edges", handle.id)).items()},
        "steps": redis.hgetall(key("steps", handle.id)),
        "counts": [state.get(name) for name in ("version", "steps", "idle", "busy", "slots", "unfinished")],
        "changes": [json.loads(event[b"data"]) for event in events if event[b"type"] == b"plan.changed"],
        "lasting": [redis.ttl(key(part, handle.id)) for part in ("jobs", "steps", "edges", "references")],
    }


def in_one_script(client, monkeypatch, *arguments, **options):
    monkeypatch.setattr(staging, "TRIES", 0)
    handle, lease, change = expanding(client, *arguments, **options)
    lease.patch(change)
    return stored(client, handle)


@pytest.mark.parametrize("others", [0, SIZE // 2, 2 * SIZE])
def test_slices_store_what_one_script_would(client, monkeypatch, after_slices, others):
    handle, lease, change = expanding(client, others)
    sizes = []
    after_slices += [lambda: sizes.append(len(handle.get().steps))] * 5
    lease.patch(change)
    assert sizes == [others + 2] * 5
    assert not client.store.redis.keys(key("staged", "*"))
    assert stored(client, handle) == in_one_script(client, monkeypatch, others)


def test_children_of_a_step_that_has_not_ended_wait_for_it(client, monkeypatch):
    handle, lease, change = expanding(client, source_ends=False)
    lease.patch(change)
    found, wanted = stored(client, handle), in_one_script(client, monkeypatch, source_ends=False)
    assert (found["jobs"], found["edges"]) == (wanted["jobs"], wanted["edges"])


def test_slices_that_redis_lost_are_sent_again(client, monkeypatch, after_slices):
    handle, lease, change = expanding(client)
    after_slices.append(lambda: client.store.redis.delete(*client.store.redis.keys(key("staged", "*"))))
    lease.patch(change)
    assert stored(client, handle) == in_one_script(client, monkeypatch)


@pytest.mark.parametrize("edits", [1, 15])
def test_a_plan_that_changes_meanwhile_gets_both_changes(client, after_slices, edits):
    handle, lease, change = expanding(client)
    steps = [StoredStep(id=f"edit{n}", tool="t") for n in range(edits)]
    after_slices += [lambda: edit(client.store, handle.id, PlanChange("edit", [steps.pop()]))] * edits
    lease.patch(change)
    orders = [job["order"] for job in stored(client, handle)["jobs"].values() if "order" in job]
    assert sorted(orders) == list(range(1, SIZE + edits + 3))
    assert handle.step("child0").revision == edits + 2


def test_slices_of_a_goal_that_ends_expire_or_are_erased_with_it(client, after_slices):
    handle, lease, change = expanding(client)
    after_slices.append(handle.cancel)
    with pytest.raises(GoalEnded):
        lease.patch(change)
    redis = client.store.redis
    assert {redis.ttl(name) > 0 for name in redis.keys(key("staged", "*"))} == {True}
    assert len(handle.get().steps) == 2
    client.delete(handle.id)
    assert not redis.keys(key("staged", "*"))
