"""Ending a consumer's blocking read of its queues, which kombu can only wait out.

Left alone, the read delays a worker's exit by up to a second, and swallows the next message:
often the very offer with which that worker hands a job over.
"""

from typing import Any
from uuid import uuid4

_ALARM_SECONDS = 60


class Poll:
    """Stands in for a channel's cycle of queues, and adds to each read a list that only `end` writes to."""

    def __init__(self, channel: Any) -> None:
        self._channel, self._cycle = channel, channel._queue_cycle
        self._alarm = f"goalq:alarm:{uuid4().hex}"
        self.update, self.rotate = self._cycle.update, self._cycle.rotate
        channel._queue_cycle = self

    def consume(self, count: int) -> list[str]:
        """Return the lists for the next read: the queues, and the one that `end` writes to."""
        queues = self._cycle.consume(count)
        return [*queues, self._alarm] if queues else []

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
