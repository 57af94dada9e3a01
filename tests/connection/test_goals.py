"""Whole goals, over every way of reaching Redis."""

import os
import signal
import threading

import pytest

import goalq
from goalq import embedded
from goalq.connection import connect, resolve_url
from goalq.settings import load_settings
from goalq_workers.testing import local_goalq
from tests.connection import secured

DIAMOND = {
    "steps": [
        {"id": "a", "tool": "add", "args": {"x": 1, "y": 2}},
        {"id": "b", "tool": "add", "args": {"x": "${a}", "y": 10}},
        {"id": "c", "tool": "add", "args": {"x": "${a}", "y": 100}},
        {"id": "d", "tool": "add", "args": {"x": "${b}", "y": "${c}"}},
    ]
}


@goalq.tool(effect="read")
def add(x: int, y: int) -> int:
    """Add two numbers."""
    return x + y


@pytest.fixture
def embedded_url():
    yield resolve_url(load_settings())
    embedded.detach()


def outcome(handle):
    goal = handle.wait(timeout=60)
    return goal.status, goal.answer


def outcome_across(outage, url):
    """Run the diamond, with `outage` in the middle of its first step."""
    started, over = threading.Event(), threading.Event()
    calls = []

    @goalq.tool(effect="unsafe")
    def add(x: int, y: int) -> int:
        """Add two numbers, once the outage is over."""
        calls.append(y)
        started.set()
        over.wait(60)
        return x + y

    with local_goalq(add, redis_url=url) as client:
        handle = client.submit("Add up", plan=DIAMOND)
        assert started.wait(30)
        outage()
        over.set()
        return *outcome(handle), sorted(calls)


@pytest.mark.parametrize("form", ["memory", "tls", "user", "socket"])
def test_a_goal_completes(form, tmp_path):
    with secured.FORMS[form](tmp_path) as url, local_goalq(add, redis_url=url, concurrency=2) as client:
        assert outcome(client.submit("Add up", plan=DIAMOND)) == ("completed", 116)


def test_a_goal_in_flight_rides_out_a_failover(tmp_path):
    with secured.replicated(tmp_path) as servers:
        assert outcome_across(servers.fail_over, servers.url) == ("completed", 116, [2, 10, 100, 103])


def test_a_goal_in_flight_rides_out_a_crash_of_the_embedded_server(embedded_url):
    def crash():
        os.kill(connect(embedded_url).info("server")["process_id"], signal.SIGKILL)

    assert outcome_across(crash, embedded_url) == ("completed", 116, [2, 10, 100, 103])


def test_a_goal_waits_on_disk_for_a_worker_that_comes_later(embedded_url):
    with goalq.Client() as client:
        goal_id = client.submit("Add up", plan=DIAMOND).id
    embedded.detach()
    with local_goalq(add, redis_url=resolve_url(load_settings())) as client:
        assert outcome(client.handle(goal_id)) == ("completed", 116)
