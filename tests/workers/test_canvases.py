"""Real Celery canvases, and the behaviours of Celery that goalq relies on."""

import json
import random
import threading
from collections import Counter
from types import SimpleNamespace

import pytest
from celery import Celery, signals
from kombu import pools

from goalq import redis_keys
from goalq.broker import outbox
from goalq.broker.app import JOIN_TASK, make_app, task_signature
from goalq.store import submit as submission
from goalq.store.store import Store
from tests.support.waiting import until
from tests.workers.graphs import any_graph, assert_ran_once_in_order, series_parallel
from tests.workers.harness import done, held, release, statuses, step, until_held, until_status


@pytest.fixture
def sent():
    """Every message that this process publishes: its task, arguments, priority and size."""
    messages = []

    def record(sender, body, properties, **_):
        messages.append((sender, body[1], properties.get("priority"), len(json.dumps(body))))

    signals.before_task_publish.connect(record)
    yield messages
    signals.before_task_publish.disconnect(record)


def run_graph(stage, graph, **fields):
    handle = stage.submit(*(step(name, after=needs) for name, needs in graph.items()), **fields)
    assert handle.wait(60).status == "completed"
    assert_ran_once_in_order(graph, done(handle, "echo"))
    return handle


def offers(sent, handle):
    return [ids for task, ids, _, _ in sent if task == "goalq.step" and ids["goal"] == handle.id]


@pytest.mark.parametrize("seed", range(12))
def test_a_series_parallel_plan_is_one_canvas_that_offers_each_step_once(stage, sent, seed):
    graph = series_parallel(random.Random(seed), 14)
    made = offers(sent, run_graph(stage, graph))
    assert Counter(ids["step"] for ids in made) == Counter(graph.keys())
    assert len({ids.get("canvas") for ids in made}) == 1


@pytest.mark.parametrize("seed", range(6))
def test_any_other_plan_runs_in_order_with_one_offer_a_step(stage, sent, seed):
    graph = any_graph(random.Random(seed), 18)
    assert len(offers(sent, run_graph(stage, graph))) == len(graph)


def test_a_slow_step_does_not_hold_up_a_branch_that_does_not_depend_on_it(stage):
    handle = stage.submit(held("a"), step("b"), step("c", after="ab"), step("d", after="b"))
    until_held(handle, "a")
    until_status(handle, "d", "completed")
    assert statuses(handle.get()) == {"a": "in_progress", "b": "completed", "c": "pending", "d": "completed"}
    release(handle, "a")
    assert handle.wait(60).status == "completed"


def test_wide_groups_in_a_row_keep_their_messages_small(stage, sent):
    layers = [[f"{letter}{index}" for index in range(21)] for letter in "abc"]
    run_graph(stage, {name: layers[i - 1] if i else [] for i, layer in enumerate(layers) for name in layer})
    assert max(size for *_, size in sent) < 60_000


def test_a_chain_carries_no_errbacks_for_its_later_steps(stage, sent):
    run_graph(stage, {f"s{index}": [f"s{index - 1}"] if index else [] for index in range(10)})
    assert max(size for *_, size in sent) < 3000


def test_a_group_is_published_with_one_command(stage, monkeypatch):
    sizes, push = [], outbox.push
    monkeypatch.setattr(outbox, "push", lambda *given: sizes.append(len(given[2])) or push(*given))
    run_graph(stage, {**{f"w{index}": [] for index in range(30)}, "last": ["w0", "w1"]})
    assert max(sizes) >= 28


def test_a_chord_counts_a_part_once_and_only_if_it_succeeded(redis_url, sent):
    with make_app(Store(redis_url)) as app:
        body = task_signature(app, JOIN_TASK, {"goal": "chord"}, "unread", 0)
        app.backend.set_chord_size("parts", 2)
        for index, state, bodies in [
            (0, "SUCCESS", 0),
            (0, "SUCCESS", 0),
            (1, "FAILURE", 0),
            (1, "SUCCESS", 1),
        ]:
            part = SimpleNamespace(id=f"t{index}", group="parts", group_index=index, chord=dict(body))
            app.backend.on_chord_part_return(part, state, None)
            assert sum(ids["goal"] == "chord" for _, ids, *_ in sent) == bodies
        assert not app.backend.client.keys("*parts*")


def test_a_plan_wider_than_a_lane_and_longer_than_a_window_completes(stage):
    wide = {f"w{index}": [] for index in range(150)}
    long = {f"c{index}": [f"c{index - 1}"] if index else list(wide) for index in range(70)}
    run_graph(stage, wide | long)
    assert not stage.redis.client.keys(redis_keys.key("backlog", "*"))


@pytest.mark.parametrize(("priority", "levels"), [("high", {0, 1}), ("normal", {3, 4}), ("low", {6, 7})])
def test_every_message_of_a_canvas_has_the_goals_priority(stage, sent, priority, levels):
    graph = {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"], "e": ["b", "c"]}
    handle = run_graph(stage, graph, priority=priority)
    own = [(task, level) for task, ids, level, _ in sent if ids["goal"] == handle.id]
    assert {task for task, _ in own} == {"goalq.plan", "goalq.step", "goalq.join", "goalq.answer"}
    assert {level for _, level in own} <= levels


def test_a_failure_stops_its_canvas_and_its_errback_is_sent_as_a_task(stage, sent):
    handle = stage.submit(step("a", "fail"), step("b", after="a"), max_replans=0)
    assert handle.wait(60).status == "failed"
    assert [(task, ids.get("step")) for task, ids, *_ in sent if ids["goal"] == handle.id] == [
        ("goalq.plan", None),
        ("goalq.step", "a"),
        ("goalq.replan", None),
    ]


def test_publishing_reuses_its_connections_and_leaves_celerys_global_pools_alone(stage):
    chain = {f"s{index}": [f"s{index - 1}"] if index else [] for index in range(40)}
    run_graph(stage, chain)
    before = stage.redis.client.info("stats")["total_connections_received"]
    run_graph(stage, chain)
    assert stage.redis.client.info("stats")["total_connections_received"] - before < 15
    assert pools.get_limit() == 10


def test_many_threads_can_publish_nested_canvases_at_once(stage):
    graph = series_parallel(random.Random(3), 10)
    plan = [step(name, after=needs) for name, needs in graph.items()]
    handles = [stage.submit(*plan) for _ in range(30)]
    assert {handle.wait(60).status for handle in handles} == {"completed"}


def test_canvases_leave_no_subscription_no_result_and_no_shared_key(stage):
    run_graph(stage, {"a": [], "b": [], "c": ["a", "b"]})
    redis = stage.redis.client
    assert not redis.pubsub_channels("celery-task-meta-*")
    assert not redis.keys("celery-task-meta-*")
    assert all(redis.ttl(name) != -1 for name in redis.keys("celery-taskset-meta-*"))


def test_only_a_submission_is_copied_to_redis_until_it_is_acknowledged(stage, monkeypatch):
    redis, stored, submit = stage.redis.client, threading.Event(), submission.submit
    until_held(stage.submit(held("a")), "a")
    assert not redis.exists("goalq:unacked")
    monkeypatch.setattr(submission, "submit", lambda *given: stored.wait(60) and submit(*given))
    with Celery(broker=stage.redis.url, set_as_current=False) as other:
        other.send_task("goalq.submit", kwargs={"goal": "x", "plan": {"steps": [step("a")]}}, queue="goalq")
    until(lambda: redis.exists("goalq:unacked"))
    assert not redis.exists("unacked", "unacked_index")
    stored.set()
    until(lambda: not redis.exists("goalq:unacked", "goalq:unacked_index"))
