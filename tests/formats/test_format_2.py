"""What the second saved store has and the first does not."""

from pathlib import Path

import pytest

from goalq.store.archive.values import LARGE_BYTES
from tests.formats.opening import opened
from tests.support.waiting import until


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with opened(Path(__file__).with_name("format-2.json"), tmp_path_factory.mktemp("store")) as client:
        yield client


def test_an_archived_goal_is_found_with_its_prompts_and_files(client):
    [found] = client.list(metadata={"customer": 42}).goals
    handle = client.handle(found.id)
    assert (found.id, handle.get().answer, handle.artifact("note.txt")) == ("archived", "done", b"tea")
    first, second = handle.prompts("think")
    assert ("Be brief." in str(first.messages), second.messages[-1]["content"]) == (True, "茶")


def test_a_goal_in_flight_reads_its_large_value(client):
    client.handle("large").approve()
    assert client.handle("large").wait(60).answer == "x" * LARGE_BYTES


def test_a_message_is_read_and_a_condition_is_decided(client):
    handle = client.handle("asked")
    handle.approve()
    goal = handle.wait(60)
    assert (goal.status, goal.step("never").status, goal.followed_by) == (
        "completed",
        "skipped",
        ["follower"],
    )
    assert "Use green tea." in str(handle.prompts("think")[0].messages)


def test_waits_go_on_and_a_signal_is_kept(client):
    handle = client.handle("sleeping")
    assert (client.signal("early", None).duplicate, client.signal("late", 7).woken) == (True, 1)
    until(lambda: handle.step("late").result == 7)
    assert (handle.step("early").result, handle.step("nap").wait_type) == ({"paid": True}, "sleep")


def test_a_batch_ends(client):
    batch = client.batch(client.list_batches()[0].id)
    for row in batch.results():
        client.handle(row.goal_id).approve()
    until(lambda: [row.answer for row in batch.results()] == ["sent to 007", "sent to 茶"])


def test_who_decided_is_kept(client):
    assert [(made.action, made.by) for made in client.get("cancelled").decisions] == [("cancel", "ann")]
    assert [(entry.by, entry.goals) for entry in client.list_erasures()] == [("ann", 1)]
