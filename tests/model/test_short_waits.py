import pytest

from goalq.connection import connect
from goalq.model.errors import Throttled
from goalq.model.routing import Routes
from goalq.rate_limit import limiter
from goalq.settings import Settings


def test_a_caller_with_little_patience_left_is_never_told_to_wait_a_negative_time(redis_url, monkeypatch):
    tables = {"models": {"m": {"requests_per_second": 4}}}
    route = Routes(Settings(model="m", base_url="http://127.0.0.1:1/v1", tables=tables)).to("m")
    monkeypatch.setattr(limiter, "PATIENCE_SECONDS", 0.01)
    with connect(redis_url) as redis:
        line = limiter.RateLimiter(route, redis, lease_seconds=2)
        with pytest.raises(Throttled) as refusal:
            for _ in range(100):
                line.admit(1)
    assert refusal.value.seconds > 0
