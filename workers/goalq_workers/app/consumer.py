"""Celery's consumer, less the work for each message that the store makes needless."""

from typing import Any

from kombu.transport import redis, virtual

from goalq.broker import consumer
from goalq.broker.app import SUBMIT_TASK

EVENT_BATCH = 200
EVENT_SECONDS = 0.2


class SubmitOnlyQoS(redis.QoS):
    """Kombu copies each message to Redis until it is acknowledged, in case its worker dies.

    Only a submission needs that. An offer that dies with its worker is made again by the sweeper.
    """

    def append(self, message: Any, delivery_tag: str) -> None:
        keeper = redis.QoS if _is_submission(message) else virtual.QoS
        keeper.append(self, message, delivery_tag)

    def ack(self, delivery_tag: str) -> None:
        keeper = virtual.QoS if self._offer(delivery_tag) else redis.QoS
        keeper.ack(self, delivery_tag)

    def restore_by_tag(self, tag: str, client: Any = None, leftmost: bool = False) -> None:
        if (message := self._offer(tag)) is None:
            redis.QoS.restore_by_tag(self, tag, client, leftmost)
        elif tag not in self._dirty:
            route = message.delivery_info["exchange"], message.delivery_info["routing_key"]
            with self.channel.conn_or_acquire(client) as connection:
                self.channel._do_restore_message(message._raw, *route, connection, leftmost)

    def _offer(self, tag: str) -> Any:
        message = self._delivered.get(tag)
        return None if message is None or _is_submission(message) else message


def _is_submission(message: Any) -> bool:
    # A message in Celery's first protocol names its task in its body, and is none of ours.
    return bool(message.headers.get("task", SUBMIT_TASK) == SUBMIT_TASK)


class Consumer(consumer.Consumer):
    _flush_due = False

    def connect(self) -> Any:
        """Connect to the broker, and install `SubmitOnlyQoS`."""
        connection = super().connect()
        channel = connection.default_channel
        channel._qos = SubmitOnlyQoS(channel)  # type: ignore[no-untyped-call]
        self._flush_due = False
        return connection

    def on_send_event_buffered(self) -> None:
        """Flower's events go out in batches, not three messages for each task."""
        if not self._flush_due:
            self._flush_due = True
            self.event_dispatcher.buffer_limit = EVENT_BATCH
            self.hub.call_soon(self.hub.call_later, EVENT_SECONDS, self._flush_events)

    def _flush_events(self) -> None:
        self._flush_due = False
        super()._flush_events()
