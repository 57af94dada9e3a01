"""What Celery's own task events, and so Flower, show of a plan under default settings."""

import ast
import threading
from contextlib import contextmanager

import pytest

import goalq
from goalq.settings import Settings
from goalq.testing import ScriptedModel
from tests.support.fleet import Fleet
from tests.support.waiting import until


def sum_of(id, expression):
    return {"id": id, "tool": "calculator", "args": {"expression": expression}}


DIAMOND = [
    sum_of("top", "1 + 1"),
    sum_of("left", "${top} + 1"),
    sum_of("right", "${top} + 2"),
    sum_of("bottom", "${left} * ${right}"),
    sum_of("last", "${bottom} + 1"),
]
FAILING, PATCH = [sum_of("share", "1 / 0")], {"steps": [sum_of("share", "1 / 2")]}


@contextmanager
def task_events(app):
    """Yield Celery's record of the tasks, which a thread fills from their events."""
    state, listening = app.events.State(), threading.Event()
    with app.connection_for_read() as connection:
        receiver = app.events.Receiver(connection, handlers={"*": state.event})
        receiver.on_consume_ready = lambda *_, **__: listening.set()
        thread = threading.Thread(target=receiver.run)
        thread.start()
        try:
            assert listening.wait(30)
            yield state.tasks
        finally:
            receiver.should_stop = True
            thread.join()


@pytest.fixture
def client(redis_url, tmp_path):
    with (
        ScriptedModel(replanner=PATCH) as model,
        Fleet(redis_url, tmp_path, model.env, forked=True) as fleet,
        goalq.Client(redis_url, settings=Settings()) as client,
    ):
        fleet.start()
        yield client


def run(client, steps):
    """Return the goal, and its tasks in the order of their arrival, each with its step or else its name."""
    with task_events(client.publisher.app) as tasks:
        goal = client.submit(plan={"steps": steps}).wait(60)
        until(lambda: any(task.name == "goalq.answer" and task.ready for task in list(tasks.values())))
    in_order = sorted(tasks.values(), key=lambda task: task.received)
    return goal, [(ast.literal_eval(task.kwargs).get("step", task.name), task) for task in in_order]


def test_a_diamond_runs_as_a_chain_with_a_group_and_a_chord(client):
    goal, found = run(client, DIAMOND)
    tasks = dict(found)
    top, left, right, bottom, last = (tasks[step["id"]] for step in DIAMOND)

    assert (goal.answer, len(found)) == (13, 7)
    assert (top.args, top.parent_id) == ("(chain to chord)", tasks["goalq.plan"].id)
    assert left.args == right.args
    assert left.args.startswith("(group ") and left.args.endswith(", chord to bottom)")
    assert left.parent_id == right.parent_id == top.id
    assert (bottom.args, last.parent_id) == ("(chain to last)", bottom.id)
    assert bottom.parent_id in (left.id, right.id)


def test_a_failure_reaches_the_replanner_through_its_errback(client):
    goal, found = run(client, FAILING)
    names, (_, failed, replan, again, _) = zip(*found, strict=True)

    assert (goal.answer, names) == (0.5, ("goalq.plan", "share", "goalq.replan", "share", "goalq.answer"))
    assert (failed.state, again.state) == ("FAILURE", "SUCCESS")
    assert (replan.args, replan.parent_id, again.parent_id) == ("(errback)", failed.id, replan.id)
