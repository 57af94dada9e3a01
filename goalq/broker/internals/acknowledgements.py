"""Keeps kombu from copying every unacknowledged message to Redis."""

from typing import Any

from kombu.transport import redis, virtual


def copy_only(task: str, channel: Any) -> None:
    """Have the channel keep a copy in Redis of the messages for `task`, and of no others."""
    channel._qos = _SelectiveQoS(channel, task)


class _SelectiveQoS(redis.QoS):
    def __init__(self, channel: Any, task: str) -> None:
        super().__init__(channel)  # type: ignore[no-untyped-call]
        self._copied_task = task

    def append(self, message: Any, delivery_tag: str) -> None:
        keeper = redis.QoS if self._is_copied(message) else virtual.QoS
        keeper.append(self, message, delivery_tag)

    def ack(self, delivery_tag: str) -> None:
        keeper = virtual.QoS if self._uncopied(delivery_tag) else redis.QoS
        keeper.ack(self, delivery_tag)

    def restore_by_tag(self, tag: str, client: Any = None, leftmost: bool = False) -> None:
        if (message := self._uncopied(tag)) is None:
            redis.QoS.restore_by_tag(self, tag, client, leftmost)
        elif tag not in self._dirty:
            route = message.delivery_info["exchange"], message.delivery_info["routing_key"]
            with self.channel.conn_or_acquire(client) as connection:
                self.channel._do_restore_message(message._raw, *route, connection, leftmost)

    def _uncopied(self, tag: str) -> Any:
        message = self._delivered.get(tag)
        return None if message is None or self._is_copied(message) else message

    def _is_copied(self, message: Any) -> bool:
        # A message in Celery's first protocol names its task in its body, and is none of goalq's offers.
        return bool(message.headers.get("task", self._copied_task) == self._copied_task)
