"""Redis is killed under working workers and waiting clients."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from goalq import redis_keys
from goalq.store.jobs import maintenance
from goalq.store.jobs.fencing import LeaseLost
from goalq.store.jobs.lease import Lease, Offer
from tests.crashes.harness import LEASE_SECONDS
from tests.support.waiting import until

LOOK = {"id": "a", "tool": "look", "args": {"topic": "a"}}


def kill_redis_under(site, worker):
    seen = worker.log().count("until Redis is back")
    site.redis.kill()
    until(lambda: worker.log().count("until Redis is back") > seen, "the worker to miss Redis")


def test_workers_and_clients_ride_out_a_redis_restart_that_outlasts_the_lease(site):
    worker = site.fleet.start()
    ending, running = site.submit("slow_payment"), site.submit("slow_payment")
    site.until_calls(ending, 1), site.until_calls(running, 1)
    with ThreadPoolExecutor() as clients:
        waited = clients.submit(ending.wait, 90)
        kill_redis_under(site, worker)
        expired = time.monotonic() + LEASE_SECONDS
        site.open_gate(ending.id)
        submitted = clients.submit(site.submit, LOOK)
        until(lambda: time.monotonic() > expired, "every lease to run out")
        site.redis.start()
        assert waited.result().answer == "through"
        assert submitted.result().wait(60).status == "completed"
    site.open_gate(running.id)
    assert running.wait(60).answer == "through"
    assert (len(site.calls(ending)), len(site.calls(running)), site.stat("lease_recoveries")) == (1, 1, 0)


def test_a_worker_does_not_stop_consuming_after_redis_reconnects(site):
    """Each time, the worker's one thread holds a message that it can no longer acknowledge."""
    worker = site.fleet.start(concurrency=1)
    for _ in range(3):
        held = site.submit("slow_read")
        site.until_calls(held, 1)
        site.redis.kill()
        site.open_gate(held.id)
        site.redis.start()
        assert [handle.wait(60).status for handle in (held, site.submit(LOOK))] == ["completed"] * 2
    site.redis.client.client_kill_filter(_type="normal")
    assert site.submit(LOOK).wait(60).status == "completed"
    assert worker.alive


def test_an_idle_worker_can_be_stopped_while_redis_is_away(site):
    worker = site.fleet.start()
    kill_redis_under(site, worker)
    worker.terminate()
    assert worker.wait() == 0


def test_when_redis_loses_its_last_writes_the_goal_goes_on_and_a_repeated_call_has_the_same_key(
    site, tmp_path
):
    """What a power cut under `appendfsync everysec`, or a failover, can do. The promise is no larger."""
    handle = site.submit({"id": "a", "tool": "send", "args": {"topic": "a"}})
    site.redis.kill()
    shutil.copytree(site.redis.folder, tmp_path / "synced")
    site.redis.start()
    site.fleet.start()
    assert handle.wait(60).status == "completed"

    site.redis.kill()
    shutil.copytree(tmp_path / "synced", site.redis.folder, dirs_exist_ok=True)
    site.redis.start()
    assert handle.wait(60).status == "completed"
    first, second = site.calls(handle)
    assert first.key == second.key


def test_a_worker_that_never_saw_the_outage_leaves_the_others_time_to_renew(site):
    holder = site.fleet.start()
    handle = site.submit("slow_payment")
    site.until_calls(handle, 1)
    holder.pause()
    site.redis.kill()
    expired = time.monotonic() + LEASE_SECONDS
    until(lambda: time.monotonic() > expired, "every lease to run out")
    site.redis.start()
    # A new worker's first sweep, before the holder has found Redis again.
    maintenance.sweep(site.client.store, LEASE_SECONDS)
    holder.resume()
    site.open_gate(handle.id)
    assert (handle.wait(60).answer, site.stat("lease_recoveries")) == ("through", 0)


def claimed(site, seconds):
    """A lease that this process holds. There is no worker, and so no sweeper or heartbeat."""
    lease = Lease(site.client.store, Offer(site.submit(LOOK).id, "plan"))
    lease.claim(seconds, "the test")
    return lease


def test_a_lease_that_runs_out_just_after_an_unnoticed_outage_is_spared_too(site):
    claimed(site, LEASE_SECONDS / 2)
    maintenance.sweep(site.client.store, LEASE_SECONDS)
    assert site.redis.client.exists(redis_keys.key("grace"))


def test_a_recent_write_does_not_vouch_for_a_lease_that_nobody_renewed(site):
    lease = claimed(site, 0.05)

    def recovered():
        with suppress(LeaseLost):
            lease.mark_alone()
        return maintenance.sweep(site.client.store, LEASE_SECONDS) and site.stat("lease_recoveries")

    until(recovered, "the lease to be recovered")
    with pytest.raises(LeaseLost):
        lease.confirm()
