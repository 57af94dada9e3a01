"""A process is killed at each boundary between a store write and a publish, and the ledger stays clean."""

import os
import signal

import pytest

import goalq
from bench.chaos import seams
from bench.chaos.goals import errand, step
from bench.chaos.run import Watch, audit_all
from bench.chaos.scene import open_scene
from goalq.settings import Settings
from tests.crashes import tripwire
from tests.support.forking import Forked
from tests.support.waiting import until

# A group, a chord, a tool's retry, a failure with its replan, an approval, a ReAct loop and an answer.
TOUR = errand(
    "tour",
    [
        step("flaky", "flaky", "letter"),
        step("send", "send", "flaky"),
        step("left", "look", "send"),
        step("broken", "broken", "send", "left", "right"),
        step("right", "save", "send"),
        step("pay", "pay", "broken"),
        step("last", "look", "pay"),
        step("other", "look", "pay"),
    ],
    planned=True,
)
# With one thread each, a kill hits only the goal that ordered it.
WORKERS = 3
ROUNDS = 4


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boundaries")
    with open_scene(folder, [tripwire.__name__], {}, appendfsync="no") as scene:
        yield scene


def see_through(scene):
    """Replace the workers that die until all goals have ended. Returns their exit statuses."""
    watch, deaths = Watch(scene), []
    while scene.owner.open:
        scene.staff(WORKERS, concurrency=1)
        assert watch.step() == []
        deaths += [worker.wait() for worker in scene.remove_dead().values()]
    return deaths


def submit(scene, crash_at=None):
    goal_id, spec = scene.owner.expect(TOUR)
    if crash_at:
        tripwire.order_file(scene.fleet.folder, goal_id).write_text(crash_at)
    scene.owner.client.enqueue(spec, goal_id=goal_id)
    return goal_id


def passed(scene, goal_id):
    return set(tripwire.boundaries(scene.fleet.folder, goal_id))


@pytest.mark.timeout(400)
def test_a_worker_may_die_at_every_boundary(scene):
    # Timing adds boundaries to some runs, such as an offer made again. Those are tried, but may not recur.
    rehearsals = [submit(scene) for _ in range(3)]
    see_through(scene)
    routes = [passed(scene, goal_id) for goal_id in rehearsals]
    usual, left = set.intersection(*routes), set.union(*routes)
    for job in ("plan", "s:send", "s:letter", "replan", "answer", "notice:1"):
        assert f"{job}: claim #1" in usual
    assert {"published goalq.replan #1", "published goalq.notify #1", "s:flaky: sweep #1"} <= usual

    deaths, hit = [], set()
    for _ in range(ROUNDS):
        orders = {submit(scene, name): name for name in sorted(left)}
        deaths += see_through(scene)
        folder = scene.fleet.folder
        hit |= {name for goal_id, name in orders.items() if not tripwire.order_file(folder, goal_id).exists()}
        left = usual - hit
    until(lambda: deaths.extend(w.wait() for w in scene.remove_dead().values()) or len(deaths) >= len(hit))

    print(f"{len(hit)} boundaries:", *sorted(hit), sep="\n")
    assert not left
    assert set(deaths) == {-signal.SIGKILL}
    findings = audit_all(scene, [])
    assert (findings.breaches, findings.counts["blamed"]) == ([], 0)


def die_before_publishing(url, action, *args):
    seams.around_publish(lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    action(goalq.Client(url, settings=Settings()), *args)


def enqueue(client, spec, goal_id):
    client.enqueue(spec, goal_id=goal_id)


def approve(client, goal_id):
    client.handle(goal_id).approve("a")


def crash_client(scene, folder, *action):
    client = Forked(die_before_publishing, (scene.redis.url, *action), folder, {}, folder / "client.log")
    assert client.wait(60) == -signal.SIGKILL, (folder / "client.log").read_text()


def test_a_client_may_die_between_storing_a_goal_and_publishing_it(scene, tmp_path):
    goal_id, spec = scene.owner.expect(errand("orphan", [step("a", "send")], planned=True))
    crash_client(scene, tmp_path, enqueue, spec, goal_id)
    see_through(scene)
    assert audit_all(scene, []).breaches == []


def test_a_client_may_die_between_storing_a_decision_and_publishing_its_step(scene, tmp_path):
    scene.staff(WORKERS, concurrency=1)
    handle = scene.owner.client.submit("Pay", plan=[step("a", "pay")])
    assert handle.wait(60).status == "waiting"
    crash_client(scene, tmp_path, approve, handle.id)
    assert handle.wait(60).status == "completed"
    scene.ledger.catch_up()
    assert len(scene.ledger.of(handle.id, "effect")) == 1
