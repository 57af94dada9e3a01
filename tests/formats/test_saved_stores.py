"""What any format stored opens whole, with its goals in flight and its queued messages."""

from pathlib import Path

import pytest

from goalq.testing import replay
from tests.formats import tools
from tests.formats.opening import opened
from tests.history.harness import archive_all, places_of
from tests.support.waiting import until
from tests.workers.harness import step

SAVED = sorted(Path(__file__).parent.glob("format-*.json"))


@pytest.fixture(scope="module", params=SAVED, ids=lambda path: path.stem)
def client(request, tmp_path_factory):
    with opened(request.param, tmp_path_factory.mktemp("store")) as client:
        yield client


def ran(goal_id):
    return sorted(step_id for goal, step_id in tools.calls if goal == goal_id)


def test_a_finished_goal_is_whole(client):
    handle = client.handle("finished")
    goal = handle.get()
    assert (goal.status, goal.goal, goal.answer) == ("completed", "目标 finished", [2**70, []])
    assert handle.artifact("茶.bin") == b"\xff\x00tea"
    assert [entry.type for entry in handle.transcript("a")] == ["call", "result"]
    assert list(handle.events())[-1].type == "goal.completed"
    assert [found.id for found in client.list(metadata={"order": 17}).goals] == ["finished"]


@pytest.mark.parametrize(
    ("goal_id", "answer", "steps_left"),
    [
        ("running", [1, 2], ["b", "c"]),
        ("thinking", "turn 1: ['sent to bo']", []),
        ("drafting", [1], ["late"]),
        ("offered", "x", ["slow0", "slow1", "x", "y", "z"]),
        ("queued", "queued", ["a"]),
        ("sent", "sent", ["a"]),
    ],
)
def test_a_goal_in_flight_ends_and_repeats_nothing(client, goal_id, answer, steps_left):
    until(lambda: goal_id in [goal.id for goal in client.list(limit=100).goals])
    assert client.handle(goal_id).wait(60).answer == answer
    assert ran(goal_id) == steps_left


def test_a_call_that_was_cut_off_waits_for_a_person(client):
    assert [wait.kind for wait in client.handle("cut-off").wait(60).waiting] == ["unknown_outcome"]
    assert ran("cut-off") == []


def test_a_waiting_goal_can_be_approved_and_a_failed_one_retried(client):
    client.handle("waiting").approve("mail")
    assert client.handle("waiting").wait(60).answer == "sent to al"
    client.handle("failed").retry(max_model_calls=1)
    assert client.handle("failed").wait(60).answer == "turn 0: []"


def test_an_idempotency_key_still_names_its_goal(client):
    plan = {"steps": [step("a", args={"value": "queued"})]}
    assert client.submit("目标 queued", plan=plan, priority="high", idempotency_key="queued").id == "queued"


def test_schedules_templates_and_experience_are_kept(client):
    assert client.get_schedule("nightly").timezone == "Asia/Shanghai"
    assert client.submit(template="greet", params={"name": "茶"}).wait(60).answer == "茶"
    assert "茶叶按克计价。" in client.list_experience()[0].model_dump_json()


def test_every_goal_can_be_exported_replayed_archived_and_erased(client):
    for goal in client.list(limit=100).goals:
        if goal.id == "undoing":  # It holds the key that another goal waits for.
            assert replay(client.handle(goal.id).export(), prompts=False)
            client.handle(goal.id).reject()
    until(lambda: not client.list(status="queued").goals)
    for handle in (client.handle(goal.id) for goal in client.list(limit=100).goals):
        if handle.id == "sleeping" or not handle.wait(60).ended:
            assert replay(handle.export())
            handle.cancel()
    exports = {goal.id: client.handle(goal.id).export() for goal in client.list(limit=100).goals}
    assert {"finished", "running", "cut-off"} < exports.keys()
    assert [name for name, export in exports.items() if not replay(export, prompts=False)] == []

    store, folder = client.store, Path(client.settings.archive_url)
    archive_all(store, *exports)
    assert {name: client.handle(name).export() for name in exports} == exports
    assert [found.id for found in client.list(metadata={"order": 17}).goals] == ["finished"]

    assert sorted(client.delete(ended_before="2999-01-01").goals) == sorted(exports)
    assert places_of("目标 ", client.store.url, folder) == []
    assert list(folder.glob("goals/*")) == []
