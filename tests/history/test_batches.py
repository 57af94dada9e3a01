"""A batch's rows are archived, retried and erased like any goal."""

from tests.history.harness import archive_all, places_of
from tests.workers.harness import step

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
