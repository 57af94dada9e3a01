"""Steps that a worker starts on its own threads: when it does, and what must still hold."""

import random
from contextlib import contextmanager

import pytest
from celery import signals
from kombu import Producer

from goalq import Client, redis_keys
from goalq.store.jobs import toolsets
from goalq.testing import ScriptedModel
from goalq_workers.canvas import local_start
from goalq_workers.testing import local_goalq
from tests.support.waiting import until
from tests.workers.graphs import any_graph, assert_ran_once_in_order
from tests.workers.harness import TOOLS, done, held, release, step, until_held


@pytest.fixture
def worker(redis_url):
    @contextmanager
    def start(threads, **options):
        with local_goalq(*TOOLS, redis_url=redis_url, concurrency=threads, **options) as client:
            yield client

    return start


@pytest.fixture
def started():
    """The request of each task that starts in this process, in order."""
    requests = []

    def record(task, **_):
        requests.append(task.request)

    signals.task_prerun.connect(record)
    yield requests
    signals.task_prerun.disconnect(record)


@pytest.fixture
def sent(monkeypatch):
    """The goal of each step that this process publishes. A signal's receiver would turn local starts off."""
    goals, publish = [], Producer.publish

    def record(producer, body, *args, **options):
        if (options.get("headers") or {}).get("task") == "goalq.step":
            goals.append(body[1]["goal"])
        return publish(producer, body, *args, **options)

    monkeypatch.setattr(Producer, "publish", record)
    return goals


@pytest.mark.parametrize("signal", [signals.before_task_publish, signals.after_task_publish])
def test_a_receiver_of_a_publishing_signal_sees_every_step(worker, signal):
    seen = []

    def record(sender, **_):
        seen.append(sender)

    signal.connect(record)
    try:
        with worker(4) as client:
            assert client.submit("Go", plan=[step("a"), step("b", after="a")]).wait(60).status == "completed"
    finally:
        signal.disconnect(record)
    assert seen.count("goalq.step") == 2


def test_any_graph_runs_in_order_with_no_message_for_a_step(worker, sent):
    with worker(64) as client:
        for seed in range(6):
            graph = any_graph(random.Random(seed), 18)
            handle = client.submit("Go", plan=[step(name, after=needs) for name, needs in graph.items()])
            assert handle.wait(60).status == "completed"
            assert_ran_once_in_order(graph, done(handle, "echo"))
            assert handle.id not in sent


def test_each_step_is_a_task_with_its_parent_and_its_errback(worker, started):
    with ScriptedModel(replanner={"steps": [step("b")]}) as model, worker(4, model=model) as client:
        goal = client.submit("Go", plan=[step("a"), step("b", "fail", "a", retries=0)]).wait(60)
    plan, first, second, replan = started[:4]
    assert (goal.status, goal.step("a").task_id) == ("completed", first.id)
    assert (first.parent_id, second.parent_id, second.root_id) == (plan.id, first.id, plan.id)
    assert (replan.task, replan.parent_id) == ("goalq.replan", second.id)


def test_steps_beyond_the_free_threads_stay_in_the_broker_for_other_workers(worker):
    with worker(4) as client:
        handle = client.submit("Go", plan=[held(name) for name in "abcdefg"])
        until_held(handle, *"abcd")
        lists = redis_keys.broker_lists("goalq")
        until(lambda: sum(map(client.store.redis.llen, lists)) == 3, "three messages to wait")
        for name in "abcdefg":
            release(handle, name)
        assert handle.wait(60).status == "completed"


def test_a_fan_out_is_shared_among_the_workers_of_its_queue(worker, sent):
    with worker(64) as client:
        assert client.submit("Go", plan=[step("a")]).wait(60).status == "completed"
        until(lambda: toolsets.announcements(client.store, "goalq"), "the worker's announcement")
        for other in ("second", "third"):
            toolsets.announce(client.store, toolsets.Toolset(tools={}, agents=[]), ["goalq"], 60, 60, other)
        handle = client.submit("Go", plan=[step(f"s{number}") for number in range(12)])
        assert handle.wait(60).status == "completed"
        assert sent.count(handle.id) == 8


@pytest.mark.parametrize(
    ("tenant", "priority", "turn_seconds", "waiting_goal_is_next"),
    [
        ("default", "normal", 3600, False),
        ("default", "normal", 0, True),
        ("default", "high", 3600, True),
        ("other", "normal", 3600, True),
    ],
)
def test_a_step_passes_only_the_offers_of_its_own_lane_and_only_within_its_turn(
    worker, started, monkeypatch, tenant, priority, turn_seconds, waiting_goal_is_next
):
    monkeypatch.setattr(local_start, "TURN_SECONDS", turn_seconds)
    with worker(1) as client, Client(settings=client.settings, tenant=tenant) as other:
        running = client.submit("Go", plan=[held("a"), step("b", after="a")])
        until_held(running, "a")
        waiting = other.submit("Go", plan=[step("x")], priority=priority)
        release(running, "a")
        assert [handle.wait(60).status for handle in (running, waiting)] == ["completed"] * 2
    order = [(request.kwargs["goal"], request.kwargs.get("step")) for request in started]
    assert (order.index((waiting.id, None)) < order.index((running.id, "b"))) == waiting_goal_is_next
