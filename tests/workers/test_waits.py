"""Tool limits, backoff and expiry, through whole goals."""

import goalq
from goalq_workers.job.interrupts import backoff
from tests.support.waiting import until
from tests.workers.harness import done, gates, note, release, statuses, step


@goalq.tool(effect="read", max_concurrency=1)
def scarce():
    """Run until the test opens the gate."""
    note("scarce")
    assert gates[goalq.current_call().goal_id, "scarce"].wait(60)


MORE_TOOLS = (scarce,)
SETTINGS = {"approval_seconds": 0.2}


def test_a_step_beyond_its_tools_limit_gives_up_its_thread_and_no_attempt(stage):
    handle = stage.submit(step("a", "scarce"), step("b", "scarce"))
    paused = next(event for event in handle.events(timeout=60) if event.type == "step.pending")
    assert "scarce" in paused.data["reason"]
    assert len(done(handle)) == 1
    release(handle, "scarce")
    assert [(report.status, report.attempts) for report in handle.wait(60).steps] == [("completed", 1)] * 2


def test_a_retry_waits_for_its_backoff(stage):
    handle = stage.submit(step("a", "fail", args={"times": 1}, retries=1))
    events = [event for event in handle.events(timeout=60) if event.type.startswith("step.")]
    assert [event.type[5:] for event in events] == ["in_progress", "pending", "in_progress", "completed"]
    assert (events[2].at - events[1].at).total_seconds() >= 0.24


def test_backoff_doubles_to_a_minute_with_jitter():
    for failures, longest in [(0, 0.5), (3, 4), (10**6, 60)]:
        delays = {backoff(failures) for _ in range(20)}
        assert len(delays) > 1
        assert all(longest / 2 <= delay <= longest for delay in delays)


def test_the_workers_setting_expires_an_approval(stage):
    handle = stage.submit(step("a", approval=True), max_replans=0)
    until(lambda: statuses(handle.get()).get("a") == "failed")
    assert "expired" in handle.get().step("a").error
