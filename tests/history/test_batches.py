"""A batch's rows are archived, kept, retried and erased like any goal."""

from functools import partial

import pytest

from goalq.store import archiving
from goalq.store.history import erasure
from tests.history.harness import archive_all, places_of
from tests.support.waiting import until
from tests.workers.harness import done, ledger, step

MARK = "MARK3R"


def test_archived_rows_are_read_retried_and_erased(stage):
    plan = {
        "params": {"name": {}},
        "steps": [
            step("f", "fail", args={"times": 1}),
            step("a", after=["f"], args={"value": "${params.name}"}),
        ],
    }
    rows = [{"name": "al", "note": "007"}, {"name": MARK, "note": MARK}]
    batch = stage.client.submit_batch(rows, plan=plan, max_replans=0, metadata={"who": "${params.name}"})
    batch.wait(60)
    failed = list(batch.results())
    archive_all(stage.client.store, *(row.goal_id for row in failed))
    assert list(batch.results()) == failed

    assert batch.retry() == 2
    batch.wait(60)
    assert [row.answer for row in batch.results()] == ["al", MARK]
    archive_all(stage.client.store, *(row.goal_id for row in failed))
    stage.client.delete(metadata={"who": MARK})
    assert [row.status for row in batch.results()] == ["completed", "deleted"]
    assert places_of(MARK, stage.redis.url, stage.folder) == []


def emails(batch, rows):
    return sum(what.startswith("email") for n in range(1, rows + 1) for what, _ in ledger[f"{batch.id}-{n}"])


def test_no_row_starts_a_write_once_its_erasure_has_begun(stage, monkeypatch):
    plan = [step("w", "wait_for", args={"signal": "send them"}), step("m", "email", ["w"], args={"to": "al"})]
    batch = stage.client.submit_batch(
        [{"n": n} for n in range(30)], "${params.n}", plan=plan, metadata={"run": 7}
    )
    bystander, find = stage.submit(*plan), erasure._selected

    def slowly(*args):
        stage.client.signal("send them")
        assert bystander.wait(60).status == "completed"
        until(lambda: sum(stage.client.get(f"{batch.id}-{n}").step("m").attempts for n in (1, 2, 30)) == 3)
        return find(*args)

    monkeypatch.setattr(erasure, "_selected", slowly)
    assert stage.client.delete(metadata={"run": 7}).cancelled == 30
    assert (emails(batch, 30), batch.get().status) == (0, "cancelled")


def test_erasing_a_batch_stops_its_submission(stage):
    def erase(stored, _):
        if stored == 2:
            stage.client.delete(metadata={"batch": stage.client.list_batches()[0].id})

    fields = {"goal": "${params.n}", "plan": [step("s", "sleep", args={"seconds": 600})]}
    batch = stage.client.enqueue_batch([{"n": n} for n in range(4)], fields, progress=erase)
    assert [row.status for row in batch.results()] == ["deleted"] * 2 + ["not_submitted"] * 2


@pytest.mark.parametrize("archived", [False, True], ids=["in Redis", "archived"])
def test_rows_are_kept_until_their_batch_has_ended(stage, archived):
    plan = {
        "params": {"amount": "integer"},
        "steps": [step("a", "refund", args={"amount": "${params.amount}"})],
    }
    batch = stage.client.submit_batch(
        [{"amount": 1}, {"amount": 500}], plan=plan, keep_seconds=1, idempotency_key=str(archived)
    )
    batch.wait(60)
    alone = stage.run(step("a"), keep_seconds=1.5)
    if archived:
        archive_all(stage.client.store, f"{batch.id}-1")
    until(lambda: not stage.keys_of(alone), "a later goal to expire")
    archiving.expire(stage.client.store, None)
    stage.client.handle(f"{batch.id}-2").approve()
    until(lambda: batch.get().ended)
    assert [row.answer for row in batch.results()] == [1, 500]
    until(lambda: {row.status for row in batch.results()} == {"deleted"}, "the rows to expire")


@pytest.mark.parametrize("archived", [False, True], ids=["in Redis", "archived"])
def test_a_batch_whose_only_failed_row_is_erased_has_completed(stage, archived):
    plan = {"params": {"times": "integer"}, "steps": [step("a", "fail", args={"times": "${params.times}"})]}
    batch = stage.client.submit_batch(
        [{"times": 0}, {"times": 9}], plan=plan, max_replans=0, idempotency_key=f"e{archived}"
    )
    assert batch.wait(60).status == "failed"
    if archived:
        archive_all(stage.client.store, f"{batch.id}-2")
    stage.client.delete(f"{batch.id}-2")
    after = batch.get()
    assert (after.status, after.counts.failed, after.counts.deleted, after.done) == ("completed", 0, 1, 2)


def test_a_used_up_cap_can_be_removed_or_raised_by_submitting_again(stage, goalq):
    stage.script(step="Done")
    for name in ("removed", "raised"):
        submit = partial(
            stage.client.submit_batch, [{"n": 1}, {"n": 2}], name + "${params.n}", strategy="react"
        )
        batch = submit(max_tokens=1)
        assert batch.wait(60).error_code == "budget_exhausted"
        if name == "removed":
            assert (
                "may hold max_tokens" in goalq("batch", "retry", batch.id, "--remove-cap", "concurrency").err
            )
            assert goalq("batch", "retry", batch.id, "--remove-cap", "max_tokens").status == 0
        else:
            assert submit(max_tokens=10**6).retry() == 2
        assert (batch.wait(60).status, batch.get().error) == ("completed", None)


def test_a_row_that_is_redone_by_itself_runs_although_its_batch_was_cancelled(stage):
    plan = {
        "params": {"amount": "integer"},
        "steps": [
            step("a"),
            step("r", "refund", ["a"], args={"amount": "${params.amount}"}),
            step("z", after=["r"]),
        ],
    }
    batch = stage.client.submit_batch([{"amount": 2}, {"amount": 600}], plan=plan)
    batch.wait(60)
    batch.cancel()
    row = stage.client.handle(f"{batch.id}-1")
    row.retry("z")
    assert (row.wait(60).status, done(row, "echo")) == ("completed", ["a", "z", "z"])
    assert [result.status for result in batch.results()] == ["completed", "cancelled"]
