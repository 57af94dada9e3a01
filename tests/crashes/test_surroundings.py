"""A worker keeps its leases when its connections go silent, and when a tool signals a child process."""

import time
from contextlib import closing

from tests.crashes.harness import LEASE_SECONDS
from tests.support.proxy import Proxy
from tests.support.waiting import until


def test_the_heartbeat_replaces_a_silent_connection_within_the_lease(site):
    with closing(Proxy(site.redis.port)) as proxy:
        worker = site.fleet.start(env={"GOALQ_REDIS_URL": proxy.url})
        handle = site.submit("slow_payment")
        site.until_calls(handle, 1)
        site.fleet.start()  # Its sweeper would take an expired lease away.
        assert proxy.silence()
        expired = time.monotonic() + 1.5 * LEASE_SECONDS
        until(lambda: time.monotonic() > expired, "a lease that nobody renews to run out")
        assert (handle.get().steps[0].status, site.stat("lease_recoveries")) == ("in_progress", 0)
        until(lambda: "dropping stale connection" in worker.log(), "the blocking read to be replaced")


def test_terminating_a_tools_child_process_ends_the_child_alone(site):
    worker = site.fleet.start()
    other = site.submit("slow_payment")
    site.until_calls(other, 1)
    assert site.submit("terminate_child").wait(60).answer == -15
    site.open_gate(other.id)
    assert (other.wait(60).answer, site.stat("lease_recoveries")) == ("through", 0)
    assert "Abandoned" not in worker.log()
