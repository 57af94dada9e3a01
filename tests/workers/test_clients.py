import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery import Celery

import goalq
from tests.workers.harness import done, held, release, step, until_status

started = []
calls = []


@goalq.on_worker_start
def connect():
    started.append(True)


@goalq.around_tool_call
def session(call):
    calls.append((call.goal_id, "open", threading.get_ident()))
    yield
    calls.append((call.goal_id, "close", threading.get_ident()))


@goalq.tool(effect="read")
def thread() -> int:
    """The thread that the tool runs on."""
    return threading.get_ident()


MORE_TOOLS = (connect, session, thread)
PLAN = {"steps": [step("a", args={"value": 1})]}


def test_a_goal_reads_back_in_its_public_shape(stage):
    goal = stage.run(step("a", args={"value": 4.5}), metadata={"order": 17}).model_dump(mode="json")
    expected = {"goal": "A test goal", "status": "completed", "answer": 4.5, "error": None, "replans": 0}
    expected |= {"partial": False, "metadata": {"order": 17}, "waiting": [], "artifacts": []}
    assert goal.items() >= expected.items()
    usage = {"model_calls": 0, "prompt_tokens": 0, "completion_tokens": 0, "cost": None, "currency": None}
    assert goal["usage"].items() >= usage.items()
    (report,) = goal["steps"]
    expected = {
        "id": "a",
        "task": None,
        "depends_on": [],
        "status": "completed",
        "result": 4.5,
        "attempts": 1,
    }
    assert report.items() >= expected.items()
    assert report["started_at"] <= report["finished_at"]
    assert (len(report["started_at"]), report["started_at"][-1]) == (24, "Z")


def test_events_tell_the_whole_story_and_can_be_taken_up_again(stage):
    handle = stage.client.submit("Go", plan=PLAN)
    events = list(handle.events(timeout=60))
    assert [event.type for event in events] == [
        *["goal.queued", "goal.planning", "plan.changed", "goal.running", "step.in_progress"],
        *["tool.called", "tool.returned", "step.completed", "goal.completed"],
    ]
    assert (events[5].step, events[5].goal_id, events[5].data["args"]) == ("a", handle.id, {"value": 1})
    assert list(handle.events(after=events[3].id)) == events[4:]
    assert list(handle.events(after=events[-1].id)) == []


def test_the_events_of_one_change_have_one_time(stage):
    handle = stage.submit(held("a"), *(step(f"s{n}", after=["a"]) for n in range(50)))  # One slice.
    until_status(handle, "a", "in_progress")
    handle.cancel()
    skipped = [event for event in handle.events(timeout=60) if (event.step or "").startswith("s")]
    assert (len(skipped), len({event.at for event in skipped})) == (50, 1)


def test_waiting_can_time_out(stage):
    handle = stage.submit(held("a"))
    with pytest.raises(TimeoutError, match=handle.id):
        handle.wait(timeout=0.05)
    with pytest.raises(TimeoutError):
        list(handle.events(timeout=0.05))


def test_one_idempotency_key_gives_one_goal(stage):
    with ThreadPoolExecutor(8) as pool:
        handles = list(
            pool.map(lambda _: stage.client.submit("Go", plan=PLAN, idempotency_key="k"), range(8))
        )
    assert len({handle.id for handle in handles}) == 1
    assert (handles[0].wait(60).status, done(handles[0])) == ("completed", ["echo"])
    with pytest.raises(goalq.IdempotencyConflict, match=handles[0].id):
        stage.client.submit("Something else", plan=PLAN, idempotency_key="k")
    assert stage.client.for_tenant("other").submit("Go", plan=PLAN, idempotency_key="k").id != handles[0].id


@pytest.mark.parametrize(
    "method", ["get", "wait", "cancel", "retry", "approve", "reject", "effects", "transcript"]
)
def test_another_tenants_goal_does_not_exist(stage, method):
    goal = stage.run(step("a", approval=True))
    with pytest.raises(goalq.NotFound):
        getattr(stage.client.for_tenant("other").handle(goal.id), method)()
    assert stage.client.get(goal.id).status == "waiting"


def test_goals_are_listed_newest_first_in_pages_and_by_metadata(stage):
    client = stage.client.for_tenant("lister")
    ids = [client.submit("Go", plan=PLAN, queue="nobody", metadata={"n": n % 2}).id for n in range(5)]
    client.handle(ids[0]).cancel()
    first = client.list(limit=3)
    rest = client.list(limit=3, after=first.next)
    assert ([goal.id for goal in first.goals + rest.goals], rest.next) == (ids[::-1], None)
    assert [goal.id for goal in client.list(metadata={"n": "1"}).goals] == [ids[3], ids[1]]
    assert [goal.id for goal in client.list(status="cancelled").goals] == [ids[0]]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"goal": " "}, "empty"),
        ({"goal": "x" * 100_001}, "100 kB"),
        ({"goal": "Go", "max_replan": 1}, "max_replans"),
        ({"goal": "Go", "plan": {"steps": [step("a", after="a")]}}, "itself"),
        ({"goal": "Go", "follows": "nothing"}, "follows"),
        ({"goal": "Go", "idempotency_key": ""}, "idempotency_key"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_stored(stage, fields, cause):
    client = stage.client.for_tenant("careless")
    with pytest.raises(goalq.InvalidInput, match=cause):
        client.submit(**fields)
    assert client.list().goals == []


def test_the_async_client_mirrors_the_other(stage):
    async def story():
        async with goalq.AsyncClient(stage.redis.url) as client:
            handle = await client.submit("Go", plan={"steps": [held("a") | {"approval": True}]})
            assert (await handle.wait(60)).status == "waiting"
            await handle.approve("a")
            with pytest.raises(TimeoutError):
                await handle.wait(0.05)
            release(handle, "a")
            types = [event.type async for event in handle.events(timeout=60)]
            return types[-1], (await client.get(handle.id)).answer

    assert asyncio.run(story()) == ("goal.completed", "a")


def test_any_celery_producer_can_submit(stage):
    with Celery("theirs", broker=stage.redis.url, backend=stage.redis.url, set_as_current=False) as app:

        def send(**fields):
            return app.send_task("goalq.submit", kwargs={"goal": "Go", "plan": PLAN, **fields}, queue="goalq")

        first = send(idempotency_key="order-17", tenant="shop")
        assert first.get(60) == first.id
        assert stage.client.for_tenant("shop").handle(first.id).wait(60).answer == 1
        assert send(idempotency_key="order-17", tenant="shop").get(60) == first.id
        with pytest.raises(Exception, match="priority"):
            send(priority="urgent").get(60)


def test_hooks_run_at_the_start_and_around_each_call_on_its_thread(stage):
    goal = stage.run(step("a", "thread"))
    assert started == [True]
    assert [entry[1:] for entry in calls if entry[0] == goal.id] == [
        ("open", goal.answer),
        ("close", goal.answer),
    ]


def test_importing_goalq_and_its_client_loads_neither_the_sdk_nor_the_web_stack():
    code = "import sys, goalq; goalq.Client, goalq.tool; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "goalq.client" in loaded
    assert not {"openai", "fastapi", "starlette", "celery", "mcp"} & set(loaded)
