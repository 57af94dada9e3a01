"""The order in which one thread takes queued work. It is held while the work is queued."""

import threading
from contextlib import contextmanager

import pytest

import goalq
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

LANE_WIDTH = 64

started = []
gate = threading.Event()


@goalq.tool(effect="read")
def mark(label: str) -> None:
    """Record the start, and wait for the gate."""
    started.append(label)
    assert gate.wait(60)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        RedisServer(tmp_path_factory.mktemp("redis")) as redis,
        local_goalq(mark, redis_url=redis.url, concurrency=1) as client,
    ):
        yield client


def submit(client, label, steps=1, chained=False, **fields):
    plan = [
        {"id": n, "tool": "mark", "args": {"label": label}, "depends_on": [n - 1] if chained and n else []}
        for n in range(steps)
    ]
    return client.submit(label, plan={"steps": plan}, **fields)


@contextmanager
def queueing(client):
    """Gives a list for the block's handles. When they have ended, `started` holds the order."""
    started.clear()
    gate.clear()
    handles = [submit(client.for_tenant("holder"), "held")]
    try:
        until(lambda: started, "the thread to be held")
        started.clear()
        yield handles
    finally:
        gate.set()
    assert {handle.wait(90).status for handle in handles} == {"completed"}


def test_the_steps_of_a_higher_priority_go_first(client):
    with queueing(client) as handles:
        for priority in ("low", "normal", "high"):
            handles.append(submit(client, priority, 6, priority=priority))
            handles.append(submit(client, priority, 3, chained=True, priority=priority))
    assert started == ["high"] * 9 + ["normal"] * 9 + ["low"] * 9


def test_one_goal_does_not_wait_for_another_tenants_backlog(client):
    with queueing(client) as handles:
        handles += [submit(client.for_tenant("large"), "large") for _ in range(LANE_WIDTH + 16)]
        handles.append(submit(client.for_tenant("small"), "small"))
    assert started.index("small") <= 4


def test_busy_tenants_take_turns(client):
    steps = 3 * LANE_WIDTH
    with queueing(client) as handles:
        handles += [submit(client.for_tenant(name), name, steps) for name in ("first", "second")]
    for count in range(len(started)):
        assert abs(2 * started[:count].count("first") - count) <= LANE_WIDTH + 4
