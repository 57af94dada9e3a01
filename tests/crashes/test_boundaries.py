"""A process is killed at each boundary between a store write and a publish, and the ledger stays clean."""

import os
import signal
from unittest.mock import ANY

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

DIAMOND = [step("top", "look"), step("left", "look", "top"), step("right", "look", "top")]
ERRANDS = [
    errand("repaired", [step("broken", "broken")], answer=ANY),
    errand("retried", [step("flaky", "flaky")], answer=ANY),
    errand("approved", [step("pay", "pay")], answer=ANY),
    errand("chord", [*DIAMOND, step("send", "send", "left", "right")], answer=ANY),
    errand("planned", [step("letter", "task"), step("filed", "save")], drafts=1),
]
# Whatever else the rehearsal finds, it must find these.
LANDMARKS = {
    *(f"{job}: claim #1" for job in ("plan", "s:send", "s:letter", "replan", "answer", "notice:1")),
    *(f"published goalq.{task} #1" for task in ("step left", "step send", "replan", "answer", "notify")),
    *("s:flaky: sweep #1", "s:pay: block #1", "s:broken: fail #1", "replan: patch #1", "plan: patch #1"),
}
# With one thread each, a kill hits one job at most.
WORKERS = 3
# Few enough to fit their lane. Work that waits in a backlog takes another route.
OPEN_GOALS = 25
ROUNDS = 2


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boundaries")
    with open_scene(folder, [tripwire.__name__], {}, appendfsync="no") as scene:
        yield scene


def see_through(scene, leaving=0):
    """Replace the workers that die, until only `leaving` goals are open. Returns their exit statuses."""
    watch, deaths = Watch(scene), []
    while len(scene.owner.open) > leaving:
        scene.staff(WORKERS, concurrency=1)
        assert watch.step() == []
        deaths += [worker.wait() for worker in scene.remove_dead().values()]
    return deaths


def submit(scene, errand, crash_at=None):
    goal_id, spec = scene.owner.expect(errand)
    if crash_at:
        tripwire.order_file(scene.fleet.folder, goal_id).write_text(crash_at)
    scene.owner.client.enqueue(spec, goal_id=goal_id)
    return goal_id


@pytest.mark.timeout(600)
def test_a_worker_may_die_at_every_boundary(scene):
    folder = scene.fleet.folder
    rehearsals = {submit(scene, errand): errand for errand in ERRANDS}
    see_through(scene)
    found = {}
    for goal_id, rehearsed in rehearsals.items():
        found = dict.fromkeys(tripwire.boundaries(folder, goal_id), rehearsed) | found

    orders, deaths = {}, []

    def carried_out():
        return [name for goal_id, name in orders.items() if not tripwire.order_file(folder, goal_id).exists()]

    def each_has_killed():
        deaths.extend(worker.wait() for worker in scene.remove_dead().values())
        names = carried_out()
        return len(deaths) >= len(names) and names

    # A few boundaries depend on timing, such as that of an offer which is made again. And a death at one
    # of the sweeper's boundaries can take the job's thread past its own.
    for _ in range(ROUNDS):
        for name in sorted(found.keys() - carried_out()):
            orders[submit(scene, found[name], name)] = name
            deaths += see_through(scene, leaving=OPEN_GOALS)
        deaths += see_through(scene)
    kills = until(each_has_killed, "a death for each order that was carried out")
    hit = set(kills)

    print(
        f"{len(hit)} of {len(found)} boundaries:",
        *sorted(hit),
        "Not met again:",
        *found.keys() - hit,
        sep="\n",
    )
    assert hit >= LANDMARKS
    assert deaths == [-signal.SIGKILL] * len(kills)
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
    goal_id, spec = scene.owner.expect(errand("orphan", [step("a", "send")], answer=ANY))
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
