import subprocess
import sys

import pytest

from goalq.connection.clients import connect
from goalq.rate_limit.limiter import RateLimited
from goalq.tools.tool import tool
from goalq_workers.tools.rate_limits import ToolRateLimits
from tests.support.waiting import until

HOLDER = """
import sys
from goalq.connection.clients import connect
from goalq.tools.tool import tool
from goalq_workers.tools.rate_limits import ToolRateLimits
with ToolRateLimits(connect(sys.argv[1]), 2).slot(tool(lambda: 0, name="search", max_concurrency=1)):
    print("held", flush=True)
    sys.stdin.read()
"""


def limited(name="search", **limits):
    return tool(lambda: None, name=name, **limits)


def admitted(pacing, subject):
    try:
        with pacing.slot(subject):
            return True
    except RateLimited:
        return False


@pytest.fixture
def workers(redis_url):
    return [ToolRateLimits(connect(redis_url), 15) for _ in range(2)]


def test_a_tool_without_limits_costs_no_command():
    assert admitted(ToolRateLimits(None, 15), limited())


def test_concurrency_is_shared_and_a_failure_frees_its_slot(workers):
    first, second = workers
    search = limited(max_concurrency=2)
    with pytest.raises(KeyError), first.slot(search), second.slot(search):
        assert not admitted(second, search)
        assert admitted(second, limited("other", max_concurrency=1))
        raise KeyError
    assert admitted(second, search)


def test_the_rate_is_shared_and_its_keys_expire(workers, redis_server):
    search = limited(calls_per_minute=1)
    assert admitted(workers[0], search)
    with pytest.raises(RateLimited, match="tool search") as raised, workers[1].slot(search):
        pass
    assert 30 < raised.value.seconds < 65
    assert min(map(redis_server.client.ttl, redis_server.client.keys())) > 0


def test_a_slot_is_renewed_until_its_worker_dies(workers, redis_server):
    search, client = limited(max_concurrency=1), redis_server.client
    command = [sys.executable, "-c", HOLDER, redis_server.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        [slots] = client.keys("*slots")
        [(ticket, expiry)] = client.zrange(slots, 0, -1, withscores=True)
        until(lambda: client.zscore(slots, ticket) > expiry, "the slot to be renewed")
        holder.kill()
    until(lambda: admitted(workers[0], search), "the dead worker's slot to come free")


def test_a_tools_keys_are_those_that_workers_of_the_first_release_use(workers, redis_server):
    assert admitted(workers[0], limited(calls_per_minute=1))
    assert redis_server.client.exists("goalq:v1:provider:d1e07ad3d1c98dfa:state")
