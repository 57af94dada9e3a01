"""Follow-ups, when the goals before them have files, or are archived, expire or are erased."""

import json
import os
import threading

import pytest

from goalq import InvalidInput, NotFound
from goalq.store.archive import location
from goalq.store.history.quotes import ERASED
from goalq.testing import call, replay
from goalq_workers.job import job
from goalq_workers.job.context import earlier_goals
from goalq_workers.job.tool_calls import goal_files
from tests.files.samples import workbook
from tests.history.harness import archive_all, places_of
from tests.http.harness import ok
from tests.support.waiting import until
from tests.workers.harness import done, held, release, step, task, until_held

MARK = "MARK5T"
TABLE = ("name,note\n" + f"{MARK},茶茶茶茶茶茶茶茶\n" * 3000).encode()


def first_turn(stage, **fields):
    plan = [step("a", "email", args={"to": MARK})]
    return stage.client.submit(
        f"Help {MARK}", plan=plan, context=MARK, files={"t.csv": TABLE}, **fields
    ).wait(60)


def reads_all(request):
    if request.turn:
        return "Read"
    return [call("read_result", name="$conversation"), call("read_result", name="$file:t.csv")]


def found(stage, text=MARK):
    return places_of(text, stage.redis.url, stage.folder)


@pytest.mark.parametrize("archived", [False, True], ids=["in Redis", "archived"])
def test_an_erased_turn_goes_from_every_later_one(stage, archived):
    stage.script(step=reads_all, answer="Fine")
    first = first_turn(stage)
    second = stage.run(task("a"), follows=first.id)
    third = stage.run(task("a"), follows=second.id)
    rows = stage.run(step("rows", "read_table", args={"name": "t.csv"}), follows=third.id)
    assert rows.answer[0]["name"] == MARK and MARK in json.dumps(
        stage.client.handle(third.id).export()["keys"]
    )
    later = [second.id, third.id, rows.id]
    if archived:
        archive_all(stage.client.store, first.id, *later)
    assert stage.client.delete(first.id, dry_run=True).followers == later
    erased = stage.client.delete(first.id)
    assert (erased.goals, erased.followers) == ([first.id], later)
    assert found(stage, [MARK, first.id]) == []

    archive_all(stage.client.store, *later)
    handle = stage.client.handle(third.id)
    thread = handle.conversation()
    assert (thread.whole, [turn.answer for turn in thread.goals]) == (False, ["Read", "Read", ERASED])
    assert (stage.client.get(second.id).follows, handle.prompts("a"), found(stage)) == (None, [], [])
    assert MARK not in json.dumps(handle.export()) and replay(handle.export())


@pytest.mark.parametrize(
    "reads",
    [call("read_table", name="b.xlsx"), call("read_result", name="$file:b.xlsx")],
    ids=["rows", "text"],
)
def test_what_was_left_out_of_an_earlier_file_is_reported_until_it_is_erased(stage, reads):
    stage.script(step=lambda request: "Read" if request.turn else reads)
    first = stage.run(
        step("a"),
        files={"b.xlsx": workbook(lambda _, last: last.hide(), A=[["n"], [1]], **{MARK: [["n"], [2]]})},
    )
    later = stage.run(task("a"), follows=first.id)
    archive_all(stage.client.store, first.id, later.id)
    assert stage.client.get(later.id).left_out == {
        "b.xlsx": [f"These sheets were not read: '{MARK}' (hidden)."]
    }
    stage.client.delete(first.id)
    assert (stage.client.get(later.id).left_out, found(stage)) == ({}, [])


def test_the_names_of_an_erased_tables_columns_go_with_its_rows(stage):
    first = stage.run(step("a"), files={"t.csv": f"day,{MARK}\nMonday,1.50\n".encode()})
    each = step("each", "read_table", for_each=["t.csv"], args={"name": "${item}"})
    later = stage.run(step("rows", "read_table", args={"name": "t.csv"}), each, follows=first.id)
    assert later.answer["rows"] == [{"day": "Monday", MARK: "1.50"}]
    stage.client.delete(first.id)
    assert found(stage) == []


def test_a_follow_up_under_way_stops_quoting_and_completes(stage):
    first, erased = first_turn(stage), threading.Event()
    stage.script(
        step=lambda request: "Done" if request.turn else erased.wait(60) and call("refund", amount=5)
    )
    handle = stage.submit(task("a"), follows=first.id)
    until(lambda: stage.calls(handle), "the follow-up's first call")
    stage.client.delete(first.id)
    erased.set()
    assert (handle.wait(60).status, done(handle), found(stage)) == ("completed", ["refund 5"], [])
    before, after = stage.calls(handle)
    assert MARK in before.text and MARK not in after.text and "no longer known" in after.text
    assert len(handle.prompts("a")) == 1


def test_a_table_that_is_being_read_as_its_goal_is_erased_is_not_kept(stage, monkeypatch):
    first, read = first_turn(stage), goal_files.read_table
    monkeypatch.setattr(goal_files, "read_table", lambda *args: stage.client.delete(first.id) and read(*args))
    goal = stage.run(step("rows", "read_table", args={"name": "t.csv"}), follows=first.id)
    assert (goal.answer, found(stage)) == (ERASED, [])


@pytest.mark.parametrize("when", ["in Redis", "archived", "while it is recalled"])
def test_an_erased_goals_lesson_goes_from_the_goals_that_recalled_it(stage, monkeypatch, when):
    stage.script(planner={"steps": [step("a")]}, replanner={"steps": [step("a")]}, answer="Fine")
    mine = {"experience": True, "metadata": {"customer": when}}
    stage.client.submit(f"Find the tea of {MARK}", plan=[step("a", "fail")], **mine).wait(60)
    if when == "while it is recalled":
        recall = job.recall
        monkeypatch.setattr(
            job, "recall", lambda *args: [recall(*args), stage.client.delete(metadata=mine["metadata"])][0]
        )
    other = stage.client.submit("Find the tea of Kim", experience=True).wait(60)
    assert other.status == "completed"
    assert (MARK in stage.calls(other, "planner")[0].text) == (when != "while it is recalled")
    if when == "archived":
        stage.archive(other)
    stage.client.delete(metadata=mine["metadata"])
    assert found(stage) == [] and replay(stage.client.handle(other.id).export())


def test_a_follow_up_and_its_redo_outlive_the_goal_that_it_follows(stage):
    stage.script(step="Told", answer="Told")
    first = first_turn(stage, keep_seconds=1)
    steps = task("a"), step("pay", "refund", ["a"], args={"amount": 5}), held("h", ["pay"]), task("b", ["h"])
    handle = stage.submit(*steps, follows=first.id)
    until_held(handle, "h")
    until(lambda: not stage.keys_of(first), "the first goal to expire")
    release(handle, "h")
    assert handle.wait(60).status == "completed"
    handle.retry("b")
    assert (handle.wait(60).status, done(handle, "refund 5")) == ("completed", ["pay"])
    assert replay(handle.export(), prompts=False)
    assert found(stage) and stage.client.delete(first.id).followers == [handle.id]
    assert found(stage) == []
    with pytest.raises(NotFound):
        stage.client.delete(first.id)


def test_erasure_reaches_past_an_expired_turn_and_to_any_number_of_branches(stage):
    stage.script(step="Done")
    first = first_turn(stage)
    middle = stage.run(step("a"), follows=first.id, keep_seconds=1)
    last = stage.run(task("a"), follows=middle.id)
    branches = [stage.submit(task("a"), follows=first.id) for _ in range(22)]
    later = [last.id, *(branch.wait(60).id for branch in branches)]
    until(lambda: not stage.keys_of(middle), "the middle goal to expire")
    assert stage.client.get(first.id).followed_by == later[1:]
    assert (stage.client.delete(first.id).followers, found(stage)) == (later, [])


def test_a_whole_conversation_is_erased_from_any_of_its_goals(stage, site, goalq):
    first, other = stage.run(step("a")), stage.run(step("a"))
    second, branch = (stage.run(step("a"), follows=first.id) for _ in range(2))
    third = stage.run(step("a"), follows=second.id)
    stage.archive(first, third)
    everyone = [third.id, branch.id, second.id, first.id]
    assert goalq("delete", second.id, "--conversation", "--dry-run").out.split() == everyone
    assert "Add --yes" in goalq("delete", second.id, "--conversation").err
    assert ok(site.delete(f"/v1/goals/{second.id}?conversation=true"))["goals"] == everyone
    assert found(stage, everyone) == [] and stage.client.get(other.id)
    with pytest.raises(InvalidInput, match="give the id"):
        stage.client.delete(metadata={"a": 1}, conversation=True)


def test_a_follow_up_reads_the_files_of_earlier_goals_and_the_newest_of_a_name(stage):
    first = stage.run(step("a"), files={"old.txt": b"a green kettle", "both.txt": b"first"})
    second = stage.run(
        step("a", "attach", args={"name": "made.bin", "text": "x"}),
        follows=first.id,
        files={"both.txt": b"second"},
    )
    stage.archive(first, second)
    reads = [call("read_result", name=f"$file:{name}") for name in ("old.txt", "both.txt")]
    stage.script(
        planner={"steps": [task("a")]},
        step=lambda r: " ".join(r.observations) if r.turn else [*reads, call("size_of", name="made.bin")],
    )
    goal = stage.client.submit("What was in the file?", follows=second.id).wait(60)
    assert goal.answer == "a green kettle second 2"
    for request in stage.calls(goal)[:2]:
        assert '"old.txt" (text/plain, 14 bytes)' in request.text and "kettle" not in request.text
    assert replay(stage.client.handle(goal.id).export())


def test_a_turn_fetches_no_attachment_of_an_archived_conversation(stage, monkeypatch):
    stage.script(step="Done")
    turns = []
    for number in range(12):
        files = {f"{number}.bin": os.urandom(100_000)}
        turns.append(
            stage.run(
                step("a", args={"value": f"T-{number}"}), follows=turns[-1].id if turns else None, files=files
            )
        )
    stage.archive(*turns)
    sizes, read = [], location.read
    monkeypatch.setattr(location, "read", lambda *args: sizes.append(len(data := read(*args))) or data)
    monkeypatch.setattr(earlier_goals, "_cache", earlier_goals._Cache())
    goal = stage.run(task("a"), follows=turns[-1].id)
    assert all(f"T-{number}" in stage.calls(goal)[0].text for number in range(12))
    assert len(stage.client.handle(goal.id).conversation().goals) == 13
    assert 0 < sum(sizes) < 100_000 and not stage.keys_of(turns[-1])
    assert stage.client.handle(turns[-1].id).artifact("11.bin") == files["11.bin"]


def test_rows_that_a_for_each_gathered_go_with_their_file(stage):
    first = first_turn(stage)
    each = step("each", "read_table", for_each=["t.csv", "own.csv"], args={"name": "${item}"})
    later = stage.run(each, follows=first.id, files={"own.csv": b"n\n1\n"})
    stage.client.delete(first.id)
    goal = stage.client.get(later.id)
    assert found(stage) == []
    assert goal.step("each").result == goal.answer == [ERASED, [{"n": 1}]]
