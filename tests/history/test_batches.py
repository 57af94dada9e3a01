"""A batch's rows are goals, so they are archived and erased as any other."""

from tests.history.harness import places_of
from tests.workers.harness import step

MARK = "ROW7Q"


def test_archived_rows_are_read_and_retried_and_erased_ones_leave_nothing_and_stay_erased(stage):
    rows = [{"who": f"{MARK}-{n}", "times": n, f"unused {MARK}": MARK} for n in range(2)]
    steps = [step("a", "fail", args={"times": "${params.times}"})]
    fields = {"plan": steps, "max_replans": 0, "metadata": {"who": "${params.who}"}, "idempotency_key": MARK}
    batch = stage.client.submit_batch(rows, f"Help {MARK}", **fields)
    assert batch.wait(60).counts.failed == 1
    goals = [stage.client.handle(row.goal_id) for row in batch.results()]
    stage.archive(*goals)
    assert [row.columns for row in batch.results()] == rows
    assert (batch.retry(), batch.wait(60).counts.completed) == (1, 2)

    stage.client.delete(metadata={"who": f"{MARK}-0"})
    assert [row.status for row in batch.results()] == ["deleted", "completed"]
    stage.client.delete(metadata={"batch": batch.id})
    assert stage.client.submit_batch(rows, f"Help {MARK}", **fields).id == batch.id
    for text in (MARK, *(goal.id for goal in goals)):
        assert places_of(text, stage.redis.url, stage.folder) == []
