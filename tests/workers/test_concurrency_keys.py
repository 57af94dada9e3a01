import time
from itertools import pairwise
from uuid import uuid4

import pytest

from goalq import redis_keys
from goalq.store.jobs import maintenance
from goalq.store.jobs.lease import Lease, Offer
from tests.support.waiting import until
from tests.workers import test_undo
from tests.workers.harness import done, held, release, step, until_held
from tests.workers.test_undo import BOOK, writes

MORE_TOOLS = test_undo.MORE_TOOLS


@pytest.fixture
def keyed(stage):
    """Submits goals with one key, and checks that the key is free when the test ends."""
    key = f"订单 {uuid4()}"
    yield lambda *steps, **fields: stage.submit(
        *steps, **{"concurrency_key": key, "max_replans": 0, **fields}
    )
    until(lambda: not stage.redis.client.keys(redis_keys.key("key_queue", "*")), "every key to be free")


def holding(keyed, *before, **fields):
    handle = keyed(*before, held("a", [each["id"] for each in before]), **fields)
    until_held(handle, "a")
    return handle


def test_goals_of_one_key_run_one_at_a_time_in_order(stage, keyed):
    first = holding(keyed)
    later = [keyed(step("a")) for _ in range(5)]
    assert {(goal.get().status, goal.get().waits_for_goal) for goal in later} == {("queued", first.id)}
    assert stage.run(step("a"), concurrency_key="another").status == "completed"
    later.pop(2).cancel()
    assert not any(map(done, later))
    release(first, "a")
    goals = [handle.wait(60) for handle in (first, *later)]
    assert all(a.finished_at <= b.step("a").started_at for a, b in pairwise(goals))


def test_skip_ends_the_later_goal_and_a_retry_waits_for_the_key(keyed):
    first = holding(keyed)
    skipped = keyed(step("a"), on_busy="skip")
    goal = skipped.get()
    assert (goal.status, goal.error_code, first.id in goal.error) == ("cancelled", "skipped", True)
    skipped.retry()
    assert skipped.get().waits_for_goal == first.id
    release(first, "a")
    assert skipped.wait(60).status == "completed"


def test_replace_cancels_all_earlier_goals_and_starts_after_their_calls_and_undos(keyed):
    first = holding(keyed, BOOK, metadata={"slow": ["unbook A"]})
    waiting = [keyed(step("a")) for _ in range(20)]
    last = keyed(step("a"), on_busy="replace")
    assert {handle.get().status for handle in waiting} == {"cancelled"}
    release(first, "a")
    until(lambda: "unbook A" in done(first))
    assert (last.get().waits_for_goal, done(last)) == (first.id, [])
    release(first, "unbook A")
    assert (last.wait(60).status, first.get().status) == ("completed", "cancelled")
    assert last.id in first.get().error and not any(map(done, waiting))


def test_a_call_that_outlives_its_goal_keeps_the_key(keyed):
    first = holding(keyed)
    second = keyed(step("a"))
    first.cancel()
    assert (first.get().status, second.get().waits_for_goal) == ("cancelled", first.id)
    release(first, "a")
    assert second.wait(60).status == "completed"


def test_a_redo_and_an_undo_take_the_key_again(stage, keyed):
    stage.script(answer="Done")
    booked, wide = keyed(BOOK), keyed(*(step(f"s{n}", "fail", args={"times": 1}) for n in range(70)))
    assert (booked.wait(60).status, wide.wait(60).status) == ("completed", "failed")
    holder = holding(keyed)
    booked.undo()
    wide.retry()
    assert {(h.get().status, h.get().waits_for_goal) for h in (booked, wide)} == {("queued", holder.id)}
    assert (writes(booked), len(done(wide))) == (["book A"], 70)
    release(holder, "a")
    assert (wide.wait(60).status, writes(booked)) == ("completed", ["book A", "unbook A"])


def test_a_goal_that_is_erased_or_expires_frees_its_key_once_its_call_has_ended(stage, keyed):
    erased = holding(keyed)
    late, expiring = keyed(step("a"), deadline_seconds=0.1), keyed(held("a"), keep_seconds=0.1)
    last = keyed(step("a"))
    assert late.wait(60).error_code == "deadline_exceeded"
    stage.client.delete(erased.id)
    assert (expiring.get().waits_for_goal, done(expiring)) == ("(deleted)", [])
    assert "goal (deleted) holds" in keyed(step("a"), on_busy="skip").get().error
    release(erased, "a")
    until_held(expiring, "a")
    expiring.cancel()
    until(lambda: last.get().waits_for_goal == "(deleted)", "the cancelled goal to expire")
    release(expiring, "a")
    assert last.wait(60).status == "completed"


def test_the_key_of_an_erased_goal_lasts_as_long_as_its_lease(stage, keyed):
    erased = keyed(step("a"), queue="nobody")
    lease, behind = Lease(stage.client.store, Offer(erased.id, "plan")), keyed(step("a"))
    lease.claim(60, "a worker that will die", None)
    stage.client.delete(erased.id)
    maintenance.renew(stage.client.store, [lease], 600)
    timers = stage.redis.client.zrangebyscore(redis_keys.key("timers"), (time.time() + 500) * 1000, "+inf")
    assert (any(lease.token in timer for timer in timers), behind.get().waits_for_goal) == (True, "(deleted)")
    maintenance.renew(stage.client.store, [lease], 0.01)
    assert behind.wait(60).status == "completed"


def test_tenants_share_no_key_and_a_follow_up_inherits_its_own(stage, keyed):
    first = holding(keyed, concurrency_key="k")
    other = stage.client.for_tenant("other").submit(plan=[step("a")], concurrency_key="k")
    follower = stage.submit(step("a"), follows=first.id)
    assert (other.wait(60).status, follower.get().waits_for_goal) == ("completed", first.id)
    release(first, "a")


def test_rows_take_their_keys_from_a_column_and_a_waiting_row_takes_no_room(stage, keyed):
    outside = holding(keyed, concurrency_key="order 1")
    fields = {"plan": [step("a")], "concurrency_key": "order ${params.order}", "concurrency": 1}
    batch = stage.client.submit_batch([{"order": n} for n in (1, 1, 2)], **fields)
    stopped = stage.client.submit_batch([{"order": 1}], **fields, repeated_rows="run")
    rows = [stage.client.handle(f"{batch.id}-{n}") for n in (1, 2, 3)]
    assert (rows[2].wait(60).status, rows[1].get().waits_for_goal) == ("completed", outside.id)
    stopped.cancel()
    assert stopped.wait(60).counts.cancelled == 1
    release(outside, "a")
    assert batch.wait(60).counts.completed == 3
