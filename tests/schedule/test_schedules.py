"""Schedulers are driven by hand here, on real Redis. No worker runs, so a fired goal stays unended."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

import goalq
from goalq import redis_keys
from goalq.goal.parse import parse_spec
from goalq.schedule.parse import parse_schedule
from goalq.settings import Settings
from goalq.store import schedules
from goalq.store import submit as submission
from goalq.store.jobs.fencing import LeaseLost
from goalq_workers.periodic.scheduler import Scheduler
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

YEARLY = "0 0 1 1 *"
YEAR = datetime.now(UTC).year


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def client(server):
    server.client.flushall()
    with goalq.Client(server.url) as client:
        yield client


def scheduler(client, **settings):
    return Scheduler(client.store, client.publisher, Settings(**settings))


def fire(client, **settings):
    working = scheduler(client, **settings)
    until(working.tick, "the scheduler to have nothing due")


def wake(client):
    """As if every wait and lease had run out."""
    client.store.redis.zadd(redis_keys.key("firings"), {"default\nreport": 0})


def overdue(client, years):
    """As if nothing had fired since the new year `years` before this one."""
    due = int(datetime(YEAR - years, 1, 1, tzinfo=UTC).timestamp() * 1000)
    client.store.redis.hset(redis_keys.key("schedule", "default\nreport"), "due", due)
    wake(client)


def yearly(client, years_late=0, **fields):
    client.schedule("Write the report", id="report", cron=YEARLY, **fields)
    overdue(client, years_late)


def goals(client):
    return client.list(limit=100).goals[::-1]


@pytest.mark.parametrize(
    ("rule", "years"),
    [
        ({"missed": "once"}, [YEAR]),
        ({"missed": "all"}, [YEAR - 2, YEAR - 1, YEAR]),
        ({"missed": "skip", "grace_seconds": 1}, []),
        ({"missed": "skip", "grace_seconds": 367 * 86400}, [YEAR]),
    ],
)
def test_missed_times(client, rule, years):
    yearly(client, years_late=2, overlap="allow", **rule)
    fire(client)
    assert [goal.metadata["scheduled_for"] for goal in goals(client)] == [
        f"{year}-01-01T00:00:00Z" for year in years
    ]
    schedule = client.get_schedule("report")
    assert (schedule.fired, schedule.next_at.year) == (len(years), YEAR + 1)
    assert years or "missed" in schedule.note


@pytest.mark.parametrize(
    ("overlap", "statuses"),
    [("skip", ["queued"]), ("allow", ["queued", "queued"]), ("replace", ["cancelled", "queued"])],
)
def test_overlaps(client, overlap, statuses):
    yearly(client, years_late=1, missed="all", overlap=overlap)
    fire(client)
    assert [goal.status for goal in goals(client)] == statuses
    assert client.get_schedule("report").next_at.year == YEAR + 1


def test_a_time_can_wait_for_the_last_goal(client):
    yearly(client, years_late=1, missed="all", overlap="wait")
    fire(client)
    (first,) = goals(client)
    assert first.id in client.get_schedule("report").note
    client.handle(first.id).cancel()
    wake(client)
    fire(client)
    assert len(goals(client)) == 2


def test_many_schedulers_fire_each_time_once(client):
    for number in range(10):
        client.schedule(f"Once {number}", at=datetime.now(UTC) - timedelta(seconds=1))
    yearly(client, years_late=19, missed="all", overlap="allow")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fire, [client] * 8))
    fired = [(goal.goal, goal.metadata["scheduled_for"]) for goal in goals(client)]
    assert len(fired) == len(set(fired)) == 30


@pytest.mark.parametrize("stored", [False, True])
def test_a_crash_on_either_side_of_the_submission_gives_one_goal(client, monkeypatch, stored):
    submit = submission.submit

    def crash(*arguments):
        if stored:
            submit(*arguments)
        raise SystemExit

    yearly(client, overlap="allow")
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(submission, "submit", crash)
        fire(client)
    wake(client)
    fire(client)
    schedule = client.get_schedule("report")
    assert ([goal.id for goal in goals(client)], schedule.fired) == ([schedule.last_goal], 1)


@pytest.mark.parametrize("meanwhile", ["taken", "removed"])
def test_a_stalled_scheduler_can_do_nothing(client, meanwhile):
    yearly(client, overlap="allow")
    stalled = schedules.claim(client.store, 15)
    if meanwhile == "taken":
        wake(client)
        fire(client)
    else:
        client.remove_schedule("report")
    with pytest.raises(LeaseLost):
        scheduler(client).take(stalled)
    assert len(goals(client)) == (meanwhile == "taken")


def test_declaring_a_schedule_again_neither_loses_nor_repeats_a_time(client):
    yearly(client)
    for _ in range(2):
        client.schedule("A better report", id="report", cron=YEARLY, overlap="allow")
        fire(client)
    assert [goal.goal for goal in goals(client)] == ["A better report"]
    assert client.schedule("Later", id="report", at="2999-01-01T00:00Z").next_at.year == 2999


def test_a_time_waits_while_the_tenant_is_at_its_limit(client):
    spec = parse_schedule({"id": "report", "cron": YEARLY}, parse_spec({"goal": "Report"}))
    schedules.put(client.store, "default", spec, max_open=1)
    other = client.submit("Another")
    overdue(client, 0)
    fire(client)
    assert "limit of 1" in client.get_schedule("report").note
    other.cancel()
    wake(client)
    fire(client)
    assert [goal.goal for goal in goals(client)] == ["Another", "Report"]


def test_a_goal_that_is_refused_is_noted_and_the_schedule_goes_on(client):
    earlier = client.submit("Earlier").id
    yearly(client, follows=earlier)
    client.store.redis.delete(redis_keys.key("goal", earlier))
    fire(client)
    schedule = client.get_schedule("report")
    assert "`follows` must name" in schedule.note
    assert (schedule.fired, schedule.next_at.year) == (0, YEAR + 1)


def test_schedules_belong_to_their_tenant_and_leave_no_keys(client):
    acme = client.for_tenant("acme")
    acme.schedule("Once", id="一次", at=datetime.now(UTC) - timedelta(seconds=5))
    assert client.list_schedules() == []
    for method in (client.get_schedule, client.remove_schedule):
        with pytest.raises(goalq.NotFound):
            method("一次")
    fire(client, keep_seconds=1)
    assert (len(goals(acme)), goals(client), acme.list_schedules()) == (1, [], [])
    assert [name for name in client.store.redis.keys() if b"schedule" in name or b"firings" in name] == []  # noqa: SIM118


def test_a_tenant_has_a_limit_of_schedules(client, monkeypatch):
    monkeypatch.setattr(schedules, "PER_TENANT", 1)
    yearly(client)
    yearly(client)
    with pytest.raises(goalq.LimitExceeded):
        client.schedule("One more", cron=YEARLY)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, "exactly one"),
        ({"cron": YEARLY, "at": "2999-01-01T00:00"}, "exactly one"),
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": "0 0 30 2 *"}, "day-of-month"),
        ({"cron": "daily"}, "number of fields"),
        ({"cron": YEARLY, "timezone": "Asia/Shangai"}, "Did you mean 'Asia/Shanghai'"),
        ({"cron": YEARLY, "timezone": "../zone"}, "no time zone"),
        ({"cron": YEARLY, "overlap": "never"}, "overlap"),
        ({"cron": YEARLY, "id": "a/b"}, "id"),
        ({"cron": YEARLY, "prioriti": "high"}, "priority"),
        ({"cron": YEARLY, "follows": "nothing"}, "follows"),
        ({"at": "2001-01-01T00:00Z"}, "has passed"),
        ({"at": "9999-12-31T23:59-12:00"}, "out of range"),
        ({"at": "2099-03-29T02:30", "timezone": "Europe/Berlin"}, "skip that time"),
    ],
)
def test_bad_input_is_named(client, fields, said):
    with pytest.raises(goalq.InvalidInput, match=said):
        client.schedule("Report", **fields)
    assert client.list_schedules() == []


def test_the_async_client_mirrors_them(client, server):
    async def use():
        async with goalq.AsyncClient(server.url) as mirror:
            made = await mirror.schedule("早报", at=datetime(2999, 1, 1, 9), timezone="Asia/Shanghai")
            assert await mirror.list_schedules() == [made] == [await mirror.get_schedule(made.id)]
            await mirror.remove_schedule(made.id)
            return made

    assert asyncio.run(use()).next_at == datetime(2999, 1, 1, 1, tzinfo=UTC)
    assert client.list_schedules() == []


def test_a_worker_runs_a_scheduled_plan(client, server):
    @goalq.tool(effect="read")
    def echo(value):
        """Give the value back, with the schedule's name."""
        return [value, goalq.current_call().metadata["schedule"]]

    steps = [
        {"id": "a", "tool": "echo", "args": {"value": [2**70, [], None]}},
        {"id": "b", "tool": "echo", "args": {"value": "${a.0}"}},
    ]
    client.schedule(plan={"steps": steps}, id="tick", cron="* * * * * *")
    with local_goalq(echo, redis_url=server.url):
        goal_id = until(lambda: client.get_schedule("tick").last_goal)
        assert client.handle(goal_id).wait(30).answer == [[2**70, [], None], "tick"]
