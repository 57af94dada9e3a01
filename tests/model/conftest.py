from contextlib import ExitStack, closing

import pytest
import redis

from goalq.model.gateway import Gateway
from goalq.settings import Settings
from goalq.testing import ScriptedModel
from tests.model.wire import KEY

FREE = {"input": 0, "output": 0}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    """Start an endpoint that gives these replies in order, and then the last again."""

    def serve(*replies, **more):
        def script(request):
            reply = replies[min(len(model.requests), len(replies)) - 1]
            return reply(request) if callable(reply) else reply

        model = stack.enter_context(ScriptedModel(script, **more))
        return model

    return serve


@pytest.fixture
def connect(stack):
    """Make a gateway, as one worker would. Other keywords are the model's table."""

    def connect(model, redis=None, settings=None, **options):
        base = {"api_key": KEY, "base_url": model.url, "model": "m"}
        tables = {"tables": {"models": {"m": {"prices": FREE} | options}}}
        return stack.enter_context(closing(Gateway(Settings(**base | tables | (settings or {})), redis)))

    return connect


@pytest.fixture
def shared(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        yield client
        assert all(client.pttl(key) != -1 for key in client.scan_iter()), "a key never expires"
