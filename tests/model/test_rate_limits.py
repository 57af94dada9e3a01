import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
import redis

from goalq.model.errors import Outage, Throttled
from goalq.rate_limit.limiter import Limits, RateLimited, RateLimiter
from goalq.testing import Raw
from tests.model.wire import ask, completion, refusal
from tests.support.waiting import until


def wait_for(gateway, request=None):
    """The seconds that the gateway asks its caller to wait, or 0 if it made the call."""
    try:
        gateway.complete(request or ask())
    except Throttled as throttled:
        return throttled.seconds
    return 0


def limiter_with(redis, **limits):
    return RateLimiter("m", Limits(**limits), redis, lease_seconds=0.6, key="m")


def admitted(limiter, tokens=0):
    try:
        return limiter.admit(tokens)
    except RateLimited:
        return None


def test_one_429_cools_every_worker_and_they_come_back_one_by_one(serve, connect, shared):
    model = serve(refusal("Slow down", 429, {"Retry-After": "600"}))
    waits = [wait_for(connect(model, shared)) for _ in range(3)]
    assert len(model.requests) == 1
    assert waits[0] >= 600
    assert all(500 < wait < 601 for wait in waits)


def test_a_short_cool_down_is_waited_out_in_the_thread(serve, connect, shared):
    gateway = connect(serve(refusal("Slow down", 429, {"Retry-After": "0.2"}), "fine"), shared)
    assert wait_for(gateway) >= 0.2
    assert gateway.complete(ask()).content == "fine"


def test_a_burst_of_429s_is_one_strike_and_sets_a_pace(shared):
    limiter = limiter_with(shared)
    turns = [limiter.admit(0) for _ in range(12)]
    assert max(limiter.cool_down(turn, 0) for turn in turns[5:]) < 1.5
    sent = [until(lambda: admitted(limiter)).sent for _ in range(3)]
    assert sent[0] - turns[-1].sent >= 1
    assert sent[2] - sent[0] > 0.3


def test_a_stray_429_under_a_configured_limit_does_not_slow_the_pace(shared):
    limiter = limiter_with(shared, requests_per_second=20)
    limiter.cool_down(limiter.admit(0), 0.1)
    until(lambda: admitted(limiter))
    (state,) = shared.keys("*:state")
    assert float(shared.hget(state, "pace")) > 19


@pytest.mark.parametrize("with_redis", [True, False])
def test_long_waits_give_the_thread_back_and_are_spread(serve, connect, shared, with_redis):
    model = serve("fine")
    gateway = connect(model, shared if with_redis else None, requests_per_minute=1)
    waits = [wait_for(gateway) for _ in range(4)]
    assert (waits[0], len(model.requests)) == (0, 1)
    assert all(later - sooner > 40 for sooner, later in pairwise(waits))


def test_no_second_holds_more_requests_than_the_limit_across_workers(shared):
    workers = [limiter_with(shared, requests_per_second=20) for _ in range(3)]
    with ThreadPoolExecutor(30) as pool:
        sent = sorted(pool.map(lambda n: until(lambda: admitted(workers[n % 3])).sent, range(30)))
    assert all(later - sooner > 1 for sooner, later in zip(sent, sent[20:], strict=False))


def test_tokens_are_reserved_before_a_call_and_settled_after(serve, connect, shared):
    model = serve(completion("a", usage=(90, 10)), Raw(503), completion("b", usage=(90, 5000)))
    first, second = (connect(model, shared, tokens_per_minute=10_000) for _ in range(2))
    large = ask(max_tokens=6000)
    assert wait_for(first, large) == 0
    with pytest.raises(Outage):
        second.complete(large)
    assert wait_for(second, large) == 0
    assert wait_for(first, large) > 30
    assert wait_for(first, ask(max_tokens=100)) == 0


def test_a_call_larger_than_the_whole_limit_goes_alone(shared):
    limiter = limiter_with(shared, tokens_per_minute=100)
    assert admitted(limiter, 500)
    assert not admitted(limiter, 1)


def test_a_slot_outlives_its_lease_while_the_call_runs(shared):
    first, second = (limiter_with(shared, concurrency=1) for _ in range(2))
    turn = first.admit(0)
    until(lambda: not admitted(second) and shared.time()[0] > turn.sent + 0.6, timeout=10)
    first.release(turn, 0, answered=True)
    assert until(lambda: admitted(second))


def test_a_dead_workers_slot_comes_free(shared, redis_url):
    code = (
        "import sys, redis; from goalq.rate_limit.limiter import Limits, RateLimiter;"
        "RateLimiter('m', Limits(concurrency=1), redis.Redis.from_url(sys.argv[1]), 0.6, key='m').admit(0)"
    )
    subprocess.run([sys.executable, "-c", code, redis_url], check=True)
    (slots,) = shared.keys("*:slots")
    ((_, expiry),) = shared.zrange(slots, 0, -1, withscores=True)
    limiter = limiter_with(shared, concurrency=1)
    assert until(lambda: admitted(limiter)).sent >= expiry


def test_concurrency_holds_across_workers(serve, connect, shared):
    release = threading.Event()
    model = serve(lambda _: str(release.wait(30)))
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(wait_for, connect(model, shared, concurrency=2)) for _ in range(2)]
        until(lambda: len(model.requests) == 2)
        refused = wait_for(connect(model, shared, concurrency=2))
        release.set()
    assert refused > 0
    assert [call.result() for call in calls] == [0, 0]


def test_a_paid_reply_survives_losing_redis(serve, connect, redis_server):
    def reply(_):
        redis_server.kill()
        return "paid for"

    gateway = connect(serve(reply), redis.Redis.from_url(redis_server.url), concurrency=1)
    assert gateway.complete(ask()).content == "paid for"
    assert wait_for(gateway) > 0


def test_a_caller_with_little_time_left_is_never_told_to_wait_a_negative_time(shared, monkeypatch):
    monkeypatch.setattr("goalq.rate_limit.limiter.LONGEST_WAIT_SECONDS", 0.01)
    limiter = limiter_with(shared, requests_per_second=4)
    with pytest.raises(RateLimited) as refusal:
        for _ in range(100):
            limiter.admit(1)
    assert refusal.value.seconds > 0
