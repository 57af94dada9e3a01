"""Changes to Celery's consumer that need its private parts."""

from contextlib import suppress
from typing import Any

from celery.worker.consumer import consumer

EVENT_BATCH = 200
EVENT_SECONDS = 0.2


def release_broken(connection: Any) -> None:
    """Free a lost connection, so that Celery can close it.

    Celery 5.7 first collects the connection, which detaches its transport, and then closes it. If Redis was
    unreachable, the channel is still open by then, and closing it without a transport raises an
    AttributeError that ends the worker. So collect here, and forget the channel.
    """
    consumer.bound_open_broker_sockets(connection, consumer.COLLECT_SOCKET_TIMEOUT)
    with suppress(Exception):
        connection.collect(socket_timeout=consumer.COLLECT_SOCKET_TIMEOUT)
    connection._default_channel = None


class BatchingConsumer(consumer.Consumer):  # type: ignore[misc]
    """Sends Flower's events in batches, and not as three messages for each task."""

    _flush_due = False

    def connect(self) -> Any:
        """Connect to the broker, with no batch of events pending."""
        self._flush_due = False
        return super().connect()

    def on_send_event_buffered(self) -> None:
        """Schedule one flush for the events buffered so far."""
        if not self._flush_due:
            self._flush_due = True
            self.event_dispatcher.buffer_limit = EVENT_BATCH
            self.hub.call_soon(self.hub.call_later, EVENT_SECONDS, self._flush_events)

    def _flush_events(self) -> None:
        self._flush_due = False
        super()._flush_events()
