"""Lets one call write a long shared prompt to the provider's cache before the others are sent.

A cache can be read only once its first request is answered, so steps that start together would each pay
for a write, which costs more than plain input.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import Redis, RedisError

from goalq import redis_keys
from goalq.model.calls import SHARED, ModelRequest
from goalq.model.errors import Throttled
from goalq.model.routing import Route
from goalq.model.tokens import most_tokens
from goalq.serialization.json_codec import dumps

# A shorter shared part saves too little to wait for.
LEAST_TOKENS = 4000
LONGEST_WAIT_SECONDS = 15
_ASK_AGAIN_SECONDS = 0.5
_KEPT_SECONDS = 240  # Providers keep an entry for five minutes or more after each use.


@contextmanager
def first_call_ahead(redis: Redis | None, route: Route, request: ModelRequest) -> Iterator[None]:
    """Wrap a call. Raises Throttled while another is writing the same prompt."""
    *before, last = request.messages or [{}]
    shared = last["content"][: last[SHARED]] if SHARED in last else ""
    if redis is None or most_tokens(shared) < LEAST_TOKENS:
        yield
        return
    prefix = dumps([[tool.name for tool in request.tools], before, shared]).encode(errors="replace")
    key = redis_keys.provider(f"{route.id}:prompt:{hashlib.sha256(prefix).hexdigest()[:16]}")
    is_first = False
    with suppress(RedisError), redis.pipeline() as pipeline:
        pipeline.set(key, "writing", ex=_KEPT_SECONDS, nx=True)
        pipeline.get(key)
        pipeline.ttl(key)
        is_first, state, left = pipeline.execute()
        if not is_first and state == b"writing" and left > _KEPT_SECONDS - LONGEST_WAIT_SECONDS:
            raise Throttled(
                "It waits for another call to put their shared prompt in the cache.", _ASK_AGAIN_SECONDS
            )
    try:
        yield
    except BaseException:
        if is_first:
            with suppress(RedisError):
                redis.delete(key)
        raise
    with suppress(RedisError):
        redis.set(key, "written", ex=_KEPT_SECONDS)
