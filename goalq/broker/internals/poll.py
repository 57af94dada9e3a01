"""A consumer's blocking read of its queues: cheaper to start than kombu's, which it can only wait out.

Left alone, the read delays a worker's exit by up to a second, and swallows the next message:
often the very offer with which that worker hands a job over.
"""

import time
from functools import lru_cache
from typing import Any
from uuid import uuid4

from hiredis import pack_command

from goalq.redis_keys import broker_lists

_ALARM_SECONDS = 60


class Poll:
    """Starts a channel's reads, and adds to each a list that only `end` writes to."""

    def __init__(self, channel: Any) -> None:
        self._channel, self._alarm = channel, f"goalq:alarm:{uuid4().hex}"
        channel._brpop_start = self._start

    def _start(self, timeout: float | None = None) -> None:
        channel = self._channel
        if queues := tuple(channel._queue_cycle.consume(len(channel.active_queues))):
            seconds = channel.brpop_timeout if timeout is None else timeout
            channel._in_poll, channel._brpop_sent_at = channel.client.connection, time.monotonic()
            channel._in_poll.send_packed_command([_read_of(queues, self._alarm, seconds or 0)])

    def end(self) -> None:
        """A message that the read had already taken goes back to the head of its queue."""
        channel = self._channel
        if not channel._in_poll:
            return
        with channel.conn_or_acquire() as redis:
            redis.pipeline().lpush(self._alarm, "").expire(self._alarm, _ALARM_SECONDS).execute()
            channel._in_poll = None
            taken = channel.client.parse_response(channel.client.connection, "BRPOP")
            if taken and taken[1]:
                redis.rpush(*taken)
            redis.delete(self._alarm)


@lru_cache
def _read_of(queues: tuple[str, ...], alarm: str, seconds: float) -> bytes:
    by_priority = zip(*map(broker_lists, queues), strict=True)
    command: Any = ("BRPOP", *(name for lists in by_priority for name in lists), alarm, seconds)
    return bytes(pack_command(command))
