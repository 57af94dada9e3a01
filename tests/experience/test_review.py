import pytest

import goalq
from tests.workers.harness import step, task


@goalq.tool(effect="read")
def too_little():
    """Succeed, and ask for more."""
    goalq.revise_plan("not enough data")
    return []


MORE_TOOLS = (too_little,)


def test_estimates_stand_beside_the_times_that_were_recorded(stage):
    goal = stage.run(
        step("a", estimated_seconds=0.1),
        step("b", estimated_seconds=5),
        step("c", after="a", estimated_seconds=0.2),
        step("d", after="bc", estimated_seconds=1),
    )
    review = stage.client.review(goal.id)
    assert review.estimated_seconds == 6
    first = min(step.started_at for step in goal.steps)
    assert (
        review.actual_seconds == (goal.step("d").finished_at - first).total_seconds() <= review.total_seconds
    )
    b = goal.step("b")
    assert review.times[1].model_dump() == {
        "step": "b",
        "estimated_seconds": 5,
        "actual_seconds": (b.finished_at - b.started_at).total_seconds(),
    }
    with pytest.raises(goalq.NotFound):
        stage.client.for_tenant("another").review(goal.id)


def test_a_result_is_used_only_if_something_reads_it(stage):
    stage.script(step="done")
    goal = stage.run(
        step("named"),
        step("awaited"),
        step("lost", "fail", optional=True),
        step("joined", after=["awaited", "lost"], args={"value": "${named}"}),
        task("last", ["joined"]),
    )
    review = stage.client.review(goal.id)
    assert (review.used, review.used_share) == (["named", "joined", "last"], 0.6)
    assert review.unused == {"awaited": "no completed step read its result", "lost": "it failed"}
    assert (review.estimated_seconds, review.replans) == (None, [])


def test_each_replan_has_its_own_causes(stage):
    patches = iter([[step("more", "fail", ["few"])], [step("more", after=["few"])]])
    stage.script(replanner=lambda _: {"steps": next(patches)})
    goal = stage.run(
        step("allowed", "fail", optional=True),
        step("spare", "fail", ["allowed"], fallback={"tool": "echo"}),
        step("few", "too_little", ["spare"]),
    )
    found = [
        (r.kind, [(c.step, c.code, c.reason) for c in r.causes]) for r in stage.client.review(goal.id).replans
    ]
    assert found == [
        ("fallback", [("spare", "tool_error", "ValueError: the source is down")]),
        ("replan", [("few", "revision", "not enough data")]),
        ("replan", [("more", "tool_error", "ValueError: the source is down")]),
    ]
