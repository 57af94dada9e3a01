"""SIGTERM, with a lease so long that nothing here can be put down to its expiry."""

import kombu
import pytest

from goalq import redis_keys
from goalq.broker.internals.poll import Poll
from tests.crashes.harness import TURNS
from tests.support.waiting import until

LONG_LEASE = {"GOALQ_LEASE_SECONDS": 3600}


def draining_in_mid_task(site):
    worker = site.fleet.start(env=LONG_LEASE)
    handle = site.submit({"id": "task", "task": "Do it"})
    site.until_calls(handle, 3)
    worker.terminate()
    until(lambda: "Draining" in worker.log(), "the drain to begin")
    return worker, handle


def test_sigterm_drains_at_the_next_call_boundary_and_hands_over_at_once(site):
    worker, handle = draining_in_mid_task(site)
    site.open_gate(handle.id)
    assert worker.wait() == 0
    assert (handle.get().step("task").status, len(site.model.requests)) == ("pending", 3)
    # With no worker left there is no sweeper, so this is the offer that the drain itself made.
    assert sum(map(site.redis.client.llen, redis_keys.broker_lists("goalq"))) == 1

    site.fleet.start(env=LONG_LEASE)
    goal = handle.wait(60)
    assert (goal.answer, goal.step("task").attempts, len(site.model.requests)) == ("Done.", 1, len(TURNS))
    assert site.tools_called(handle) == ["look", "send", "slow_read", "look"]


def test_a_second_sigterm_abandons_the_call_and_gives_up_its_lease(site):
    worker, handle = draining_in_mid_task(site)
    worker.terminate()
    assert worker.wait() == 1
    site.open_gate(handle.id)
    site.fleet.start(env=LONG_LEASE)
    assert handle.wait(60).answer == "Done."


def test_a_private_queue_leaves_no_lasting_key_when_its_worker_stops(site):
    queue = redis_keys.private_queue("one")
    worker = site.fleet.start(queues=[queue])
    assert site.submit("hang", queue=queue).wait(60).ended
    assert site.redis.client.keys(f"*{queue}*")
    worker.terminate()
    assert worker.wait() == 0
    redis = site.redis.client
    assert [name for name in redis.keys(f"*{queue}*") if redis.ttl(name) == -1] == []


@pytest.mark.parametrize("waiting", [[], ["second", "first"]])
def test_ending_a_poll_waits_for_nothing_and_leaves_the_queue_as_it_was(redis_server, waiting):
    options = {"polling_interval": 3600, "socket_timeout": 30}
    with kombu.Connection(redis_server.url, transport_options=options) as connection:
        channel = connection.default_channel
        poll = Poll(channel)
        channel.basic_consume("jobs", False, print, "tag")
        connection.transport.cycle._register_BRPOP(channel)
        until(lambda: redis_server.client.info("clients")["blocked_clients"], "the read to block")
        if waiting:
            redis_server.client.lpush("jobs", *reversed(waiting))
        poll.end()
        assert redis_server.client.info("clients")["blocked_clients"] == 0
    assert redis_server.client.lrange("jobs", 0, -1) == waiting
    assert redis_server.client.keys("goalq:*") == []
