"""Sleeps, signals and tools that wait, through whole goals."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

import goalq
from goalq import redis_keys
from goalq.plan import Plan
from goalq.store.goals import events
from goalq.testing import call
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks import check_data
from tests.support.waiting import until
from tests.workers.harness import done, held, note, release, statuses, step, task, until_held

MONTH = 30 * 24 * 3600


@goalq.tool
def export(job: str, timeout: float | None = None) -> dict:
    """Start an export, whose end is a signal."""
    note("export")
    return goalq.wait_for(job, timeout_seconds=timeout)


@goalq.tool(effect="idempotent", undo=lambda job: None)
def reversible(job: str) -> dict:
    """Start an export that can be taken back."""
    return export(job)


def start_job(n: int = 0):
    """Start a job, whose callback is named by the call's key."""
    note("start")
    return goalq.wait_for(f"job:{goalq.current_call().idempotency_key}")


EFFECTS = ("read", "idempotent", "unsafe")
MORE_TOOLS = (
    export,
    reversible,
    *(goalq.tool(start_job, name=effect, effect=effect) for effect in EFFECTS),
    goalq.tool(start_job, name="single", max_concurrency=1),
    goalq.tool(start_job, name="pair", effect="read", max_concurrency=2),
)
SETTINGS = {"concurrency": 2}


@pytest.fixture
def name():
    return f"订单/{uuid4().hex}"


def waits(id, signal, after=(), **args):
    return step(id, "wait_for", after, args={"signal": signal, **args})


def until_waiting(handle, step_id):
    def report():
        return next(
            (s for s in handle.get().steps if s.id == step_id and (s.waits_for or s.waits_until)), None
        )

    until(report, f"{step_id} to wait")
    return report()


def waiters(stage):
    return stage.client.store.redis.keys(redis_keys.key("waiters", "*"))


def test_a_sleep_ends_at_its_time_and_uses_up_no_attempt(stage):
    past = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    goal = stage.run(
        step("nap", "sleep", args={"seconds": 0.4}),
        step("late", "sleep", ["nap"], args={"until": past}),
        tools=["echo"],
    )
    nap = goal.step("nap")
    assert (goal.status, nap.attempts, nap.waits_until) == ("completed", 1, None)
    assert (nap.finished_at - nap.started_at).total_seconds() >= 0.4


def test_a_signal_wakes_every_step_of_its_tenant_that_waits_and_its_first_payload_stands(stage, name):
    payload = {"id": 2**63, "items": [], "text": "${a}"}
    items = step("all", "wait_for", args={"signal": "${item}"}, for_each=[name] * 34)
    handle = stage.submit(waits("one", name, timeout_seconds=MONTH), items)
    report = until_waiting(handle, "one")
    until(lambda: sum(s.waits_for == name for s in handle.get().steps) == 35)
    assert (report.status, report.waits_for, handle.get().status) == ("pending", name, "running")
    assert report.waits_until - report.started_at >= timedelta(seconds=MONTH)
    assert stage.run(step("free", args={"value": 1})).answer == 1

    assert stage.client.for_tenant("other").signal(name, "theirs").woken == 0
    first, second = stage.client.signal(name, payload), stage.client.signal(name, "later")
    assert [(r.woken, r.duplicate) for r in (first, second)] == [(35, False), (0, True)]
    assert handle.wait(60).answer == {"one": payload, "all": [payload] * 34}
    assert stage.run(waits("after", name)).answer == payload
    assert waiters(stage) == []


def test_a_signal_is_kept_for_its_set_time_but_a_woken_step_keeps_its_payload(stage, name):
    handle = stage.submit(waits("a", name))
    until_waiting(handle, "a")
    busy = stage.submit(held("x"), held("y"))
    until_held(busy, "x", "y")
    with goalq.Client(
        settings=stage.client.settings.model_copy(update={"signal_keep_seconds": 0.01})
    ) as client:
        client.signal(name, "brief")
        until(lambda: not client.store.redis.exists(redis_keys.signal_key(client.tenant, name)))
    release(busy, "x")
    assert handle.wait(60).answer == "brief"


def test_a_timeout_fails_the_step_and_the_replanner_may_wait_again(stage, name):
    def replanner(request):
        stage.client.signal(name, "late")
        return {"steps": [waits("a", name)]}

    stage.script(replanner=replanner)
    handle = stage.submit(waits("a", name, timeout_seconds=0.1))
    failure = next(event for event in handle.events(timeout=60) if event.type == "step.failed")
    assert failure.data["error_code"] == "signal_timeout" and "within 0.1 s" in failure.data["error"]
    assert handle.wait(60).answer == "late"


def test_a_tool_that_returns_a_wait_runs_once_through_a_cancel_and_a_retry(stage, name):
    stage.script(step=lambda r: r.observations[0] if r.observations else call("export", job=name))
    handle = stage.submit(task("a"))
    until_waiting(handle, "a")
    handle.cancel()
    assert statuses(handle.get()) == {"a": "skipped"} and waiters(stage) == []
    handle.retry()
    until_waiting(handle, "a")

    async def send():
        async with goalq.AsyncClient(settings=stage.client.settings) as client:
            await client.signal(name, "report.csv")

    asyncio.run(send())
    goal = handle.wait(60)
    assert (goal.answer, done(handle), goal.usage.model_calls) == ("report.csv", ["export"], 2)
    assert [effect.outcome for effect in handle.effects()] == ["returned"]


def test_an_unsafe_tool_whose_signal_never_came_is_not_repeated_by_a_step_retry(stage, name):
    handle = stage.submit(step("a", "export", args={"job": name, "timeout": 0}, retries=1))
    assert [wait.kind for wait in handle.wait(60).waiting] == ["approval"]
    assert done(handle) == ["export"]


def test_a_deadline_ends_a_wait_and_a_sleeping_goal_is_small_and_has_no_expiry(stage, name):
    goal = stage.run(waits("a", name), deadline_seconds=0.3)
    assert goal.error_code == "deadline_exceeded" and waiters(stage) == []
    handle = stage.submit(step("a", "sleep", args={"seconds": MONTH}))
    until_waiting(handle, "a")
    redis = stage.client.store.redis
    timers = [timer for timer, _ in redis.zscan_iter(redis_keys.key("timers"), f"{handle.id}*")]
    assert timers == [f"{handle.id}\ns:a".encode()]
    keys = redis.keys(f"{redis_keys.PREFIX}*{handle.id}*")
    assert {redis.ttl(key) for key in keys} == {-1}
    # The rest of its 5 kB is for its entries in shared keys.
    assert sum(redis.memory_usage(key, samples=0) for key in keys) < 4500


def test_a_wait_hides_neither_an_approval_nor_a_failure(stage, name):
    handle = stage.submit(waits("a", name), step("b", "fail", approval=True), max_replans=0)
    assert handle.wait(60).status == "waiting"
    handle.approve("b")
    assert handle.wait(60).error_code == "step_failed"


def test_a_model_has_the_tools_only_if_its_goal_names_them(stage, name):
    stage.client.signal(name, "here")
    stage.script(planner={"steps": [waits("a", name)]})
    assert stage.client.submit("Wait", tools=["wait_for"]).wait(60).answer == "here"
    stage.roles["step"] = lambda r: r.observations[0] if r.observations else call("wait_for", signal=name)
    assert stage.run(task("a", tools=["wait_for"])).answer == "here"
    refused = stage.client.submit("Wait", strategy="plan").wait(60)
    assert refused.error_code == "invalid_plan" and "wait_for" not in stage.calls(refused)[0].text


@pytest.mark.parametrize("toolbox", [None, Toolbox()])
@pytest.mark.parametrize(
    ("tool", "args", "words"),
    [
        ("sleep", {"until": "tomorrow"}, "'tomorrow' is not an ISO time"),
        ("sleep", {"seconds": -1}, "'seconds'"),
        ("sleep", {"seconds": 1, "until": "2030-01-01"}, "exactly one"),
        ("wait_for", {"signal": "a\nb"}, "signal's name"),
        ("wait_for", {"signal": "a", "timeout_seconds": "soon"}, "'timeout_seconds'"),
    ],
)
def test_a_bad_wait_is_found_by_the_check(toolbox, tool, args, words):
    (fault,) = check_data([step("w", tool, args=args)], toolbox)[1]
    assert fault.step == "w" and words in fault.message


def test_a_users_own_tool_named_sleep_wins():
    @goalq.tool
    def sleep(minutes: int) -> None:
        """Put a device to sleep."""

    plan = Plan(steps=[step("w", "sleep", args={"minutes": 5})])
    assert check_data(plan, Toolbox.of(sleep))[1] == check_data(plan, None)[1] == []


@pytest.mark.parametrize(
    ("signal", "payload", "words"),
    [
        ("", 1, "signal's name"),
        ("x", "é" * 500_000, "1 MB"),
        ("x", object(), "not JSON"),
        ("x", float("nan"), "not JSON"),
    ],
    ids=["name", "size", "object", "nan"],
)
def test_a_bad_signal_is_refused_and_does_not_use_up_its_name(stage, signal, payload, words):
    with pytest.raises(goalq.InvalidInput, match=words):
        stage.client.signal(signal, payload)
    assert not stage.client.store.redis.exists(redis_keys.signal_key("default", signal))


def test_a_sweep_wakes_the_rest_when_a_sender_stops_half_way(stage, name):
    handle = stage.submit(*(waits(f"s{n}", name) for n in range(3)))
    until(lambda: sum(s.waits_for == name for s in handle.get().steps) == 3)
    args = {"tenant": "default", "name": name, "keep": 60_000}
    assert stage.client.store.run("signal", args, f'"{"x" * 1_000_000}"').fields["more"]
    until(lambda: set(statuses(handle.get()).values()) == {"completed"})
    assert waiters(stage) == [] and not stage.client.store.redis.exists(redis_keys.key("waking"))


@pytest.mark.parametrize("effect", EFFECTS)
def test_a_redo_waits_for_a_callback_of_its_own(stage, effect):
    handle = stage.submit(step("a", effect))
    signal = until_waiting(handle, "a").waits_for
    stage.client.signal(signal, "first")
    assert handle.wait(60).answer == "first"
    assert stage.client.signal(signal, "first").duplicate
    handle.retry("a")
    if effect == "unsafe":
        handle.approve(handle.wait(60).waiting[0].id)
    assert until_waiting(handle, "a").waits_for == signal
    assert not stage.client.signal(signal, "second").duplicate
    assert (handle.wait(60).answer, done(handle)) == ("second", ["start"] * 2)


@pytest.mark.parametrize("tool", ["export", "reversible"])
def test_a_redo_takes_no_old_payload_whatever_the_name_and_leaves_it_for_other_goals(stage, name, tool):
    handle = stage.submit(step("a", tool, args={"job": name}))
    stage.client.signal(name, "first")
    assert handle.wait(60).answer == "first"

    def redo():
        if tool == "reversible":
            handle.undo()
            until(lambda: handle.wait(60) and all(e.undone for e in handle.effects()), "the undo")
        handle.retry("a")
        if tool == "export":
            handle.approve(handle.wait(60).waiting[0].id)

    redo()
    assert until_waiting(handle, "a").waits_for == name
    assert stage.run(waits("shared", name)).answer == "first"
    assert not stage.client.signal(name, "second").duplicate and stage.client.signal(name, "third").duplicate
    assert handle.wait(60).answer == "second"
    stage.client.signal(name, "mended", replace=True)
    redo()
    assert (handle.wait(60).answer, done(handle)) == ("mended", ["export"] * 3)


def test_another_steps_idempotent_call_shares_the_callback(stage):
    handle = stage.submit(step("a", "idempotent"), step("b", "idempotent", ["a"]))
    stage.client.signal(until_waiting(handle, "a").waits_for, "once")
    assert handle.wait(60).answer == "once"


def until_limited(handle):
    def limited():
        found = events.page(handle._store, handle.id, None, None).events
        return any("rate limit" in str(event.data.get("reason")) for event in found)

    until(lambda: done(handle) or limited(), "the call to start or be held back")
    assert done(handle) == []


def test_a_call_keeps_its_slot_until_its_signal_or_its_goals_end(stage):
    first = stage.submit(step("a", "single"))
    signal = until_waiting(first, "a").waits_for
    second = stage.submit(step("a", "single"))
    until_limited(second)
    (slots,) = stage.redis.client.keys(redis_keys.provider("*:slots"))
    assert stage.redis.client.ttl(slots) == -1
    stage.client.signal(signal)
    until_waiting(second, "a")
    second.cancel()
    third = stage.submit(step("a", "single"))
    until_waiting(third, "a")
    stage.client.delete(third.id)
    assert not stage.redis.client.exists(slots)


def test_the_calls_of_one_turn_all_keep_their_slots(stage):
    stage.script(step=[call("pair", n=1), call("pair", n=2)])
    first = stage.submit(task("a"))
    until_waiting(first, "a")
    (slots,) = stage.redis.client.keys(redis_keys.provider("*:slots"))
    assert stage.redis.client.zcount(slots, "+inf", "+inf") == 2
    first.cancel()
    assert not stage.redis.client.exists(slots)
