"""A batch's `concurrency` holds for rows that have waited."""

import pytest

from tests.support.waiting import until
from tests.workers.harness import done, held, release, step


@pytest.mark.parametrize("waits_for", ["a signal", "a person"])
def test_rows_that_wake_together_keep_to_the_concurrency(stage, waits_for):
    signalled = waits_for == "a signal"
    first = step("w", "wait_for", args={"signal": "go"}) if signalled else step("w", approval=True)
    fields = {"plan": [first, held("a", ["w"])], "concurrency": 2, "deadline_seconds": 600}
    batch = stage.client.submit_batch(
        [{"n": f"{waits_for} {n}"} for n in range(10)], "Row ${params.n}", **fields
    )
    rows = [stage.client.handle(f"{batch.id}-{number}") for number in range(1, 11)]
    if signalled:
        until(lambda: all(any(s.waits_for for s in row.get().steps) for row in rows), "all rows to wait")
        assert stage.client.signal("go").woken == 10
    else:
        assert batch.wait(60).counts.waiting == 10
        for row in rows:
            row.approve()
    until(lambda: sum("hold" in done(row) for row in rows) >= 2, "two rows to go on")
    assert [row.step("w").status for row in rows].count("pending") == 8
    for row in rows:
        release(row, "a")
    assert batch.wait(60).counts.completed == 10
