"""What a script or a read costs does not depend on a goal's size, or on the number of goals."""

import json
from collections import Counter
from functools import partial

import pytest

import goalq
from bench import growth
from goalq import redis_keys
from goalq.plan import StoredStep
from goalq.settings import Settings
from goalq.store.jobs import maintenance
from goalq.store.jobs.lease import Lease, Offer
from goalq.store.jobs.plan_changes import PlanChange
from goalq.store.records import PLAN, step_job
from goalq.store.scripting.scripts import Write
from goalq.store.store import Store
from goalq.testing import ScriptedModel
from goalq.transcript import Failed
from goalq_workers.testing import local_goalq
from tests.support.waiting import until

MOST_COMMANDS = 1000


@pytest.fixture
def client(redis_url):
    with goalq.Client(redis_url, settings=Settings(keep_seconds=0.001)) as client:
        yield client


@pytest.fixture
def commands(redis_server, monkeypatch):
    """How many commands each script has run."""
    counts, run = [], Store._send

    def total():
        return redis_server.client.info("stats")["total_commands_processed"]

    def counted(store, writes):
        before, reply = total(), run(store, writes)
        counts.append(total() - before)
        return reply

    monkeypatch.setattr(Store, "_send", counted)
    return counts


def test_large_goals_end_and_expire_in_small_scripts(redis_server, client, commands):
    handles = [growth.planned_goal(client, size) for size in [1500, *[1] * 200]]
    commands.clear()
    for handle in handles:
        handle.cancel()
    goal, events = handles[0].get(), [event.type for event in handles[0].events()]
    assert (goal.status, {step.status for step in goal.steps}) == ("cancelled", {"skipped"})
    assert (events.count("step.skipped"), events[-1]) == (1500, "goal.cancelled")
    growth.sweep_until_empty(client)
    assert max(commands) < MOST_COMMANDS
    lasting = [name for name in redis_server.client.keys("goalq:*") if redis_server.client.ttl(name) == -1]
    assert sorted(lasting) == [redis_keys.FORMAT_KEY, redis_keys.MIGRATIONS_KEY, redis_keys.key("stats")]


def test_sweeps_end_a_large_goal_at_its_deadline_in_small_scripts(redis_url, commands):
    with goalq.Client(redis_url, settings=Settings()) as client:
        handle = growth.planned_goal(client, 1000, deadline_seconds=0.01)
        commands.clear()
        until(lambda: maintenance.sweep(client.store, 60) and client.list(status="failed").goals)
        goal = handle.get()
    assert (goal.error_code, {step.status for step in goal.steps}) == ("deadline_exceeded", {"skipped"})
    assert max(commands) < MOST_COMMANDS


def _claimed(client, handle, job):
    lease = Lease(client.store, Offer(handle.id, job))
    lease.claim(60, "the test")
    return lease


def _wide_goal(client, width, *, hold=False):
    """`width` steps after the step `first` (with `hold`, after none), and each with one more after it."""
    steps = [StoredStep(id="first", tool="t", optional=True)]
    steps += [StoredStep(id=f"a{n}", tool="t", depends_on=[] if hold else ["first"]) for n in range(width)]
    steps += [StoredStep(id=f"b{n}", tool="t", depends_on=[f"a{n}"]) for n in range(width)]
    handle = client.submit("Wait", queue=f"{width}", keep_seconds=60)
    planner = _claimed(client, handle, PLAN)
    planner.patch(PlanChange("plan", steps), keep_lease=hold, hold=hold)
    return handle, planner if hold else _claimed(client, handle, step_job("first"))


def _phases(redis_server, handle):
    """How many of the steps a0, a1 and so on, and how many of the steps after them, are in each phase."""
    jobs = map(json.loads, redis_server.client.hvals(redis_keys.key("jobs", handle.id)))
    steps = [job for job in jobs if job["name"][:3] in ("s:a", "s:b")]
    return Counter((job["name"][2], job["phase"].replace("backlog", "offered")) for job in steps)


@pytest.mark.parametrize("change", ["complete", "fail", "skip", "approve", "retry"])
def test_a_change_that_reaches_every_step_is_made_in_slices(redis_server, client, commands, change):
    longest = []
    for width in (400, 1600):
        handle, lease = _wide_goal(client, width, hold=change == "approve")
        if change == "retry":
            lease.complete(None)
            handle.cancel()
        commands.clear()
        fail = partial(lease.fail, Failed(error="It broke.", error_code="test"))
        {"fail": fail, "skip": lease.skip, "retry": handle.retry}.get(change, partial(lease.complete, None))()
        longest.append(max(commands))
        phases = ("not_taken", "not_taken") if change == "skip" else ("offered", "idle")
        assert _phases(redis_server, handle) == dict.fromkeys(zip("ab", phases, strict=True), width)
        assert handle.get().status == "running"
    assert longest[1] < 1.3 * longest[0]
    assert not redis_server.client.exists(redis_keys.key("unfinished"))


@pytest.mark.parametrize("store", [growth.planned_goal, growth.expanded_goal])
def test_many_new_steps_are_stored_in_slices(client, commands, store):
    longest = []
    for size in (400, 1600):
        commands.clear()
        assert {step.status for step in store(client, size).get().steps[2:]} == {"pending"}
        longest.append(max(commands))
    assert longest[1] < 1.3 * longest[0]


def test_a_sweep_finishes_the_slices_that_a_dead_worker_left(redis_server, client):
    handle, lease = _wide_goal(client, 1000)
    client.store._send([Write("complete", lease.identity, ["null"])])
    assert _phases(redis_server, handle)["a", "idle"] > 500
    maintenance.sweep(client.store, 60)
    assert _phases(redis_server, handle) == {("a", "offered"): 1000, ("b", "idle"): 1000}


def test_reading_one_step_does_not_read_the_others(redis_server, client):
    small, large = (growth.planned_goal(client, size) for size in (2, 1000))
    assert large.step("s1") == large.get().step("s1")
    sizes = [growth.bytes_read(redis_server, lambda each=each: each.step("s1")) for each in (small, large)]
    assert sizes[1] < 1.3 * sizes[0]
    with pytest.raises(goalq.NotFound, match="no step 'absent'"):
        large.step("absent")


def test_an_item_reads_no_more_when_its_list_is_longer(redis_server):
    with local_goalq(growth.invoices, growth.convert, redis_url=redis_server.url) as client:
        (_, short), (_, long) = (growth.item_cost(redis_server, client, items) for items in (20, 200))
    assert long < 1.3 * short


def test_a_task_for_an_item_is_not_shown_the_whole_list(redis_url):
    source, _ = growth.for_each_plan(3)
    each = {"id": "each", "for_each": "${src.rows}", "task": "Pay ${item.number} in ${src.currency}"}
    with (
        ScriptedModel(step="paid", answer="done") as model,
        local_goalq(growth.invoices, model=model, redis_url=redis_url) as client,
    ):
        assert client.submit("Pay", plan=[source, each]).wait(60).status == "completed"
    prompts = [request.text for request in model.requests if request.role == "step"]
    assert sorted(n for n in range(3) for text in prompts if f"Pay {n} in EUR" in text) == [0, 1, 2]
    assert not any("xxxx" in text for text in prompts)
