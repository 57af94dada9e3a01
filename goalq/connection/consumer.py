"""A Celery consumer that survives losing Redis while it holds an unacknowledged message."""

from contextlib import suppress

from celery.worker.consumer import consumer


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def on_connection_error_after_connected(self, exc: Exception) -> None:
        # Celery 5.7 first collects the connection, which detaches its transport, and then closes it. If
        # Redis was away, the channel is still open by then, and closing it without a transport raises an
        # AttributeError that ends the worker. So collect here, and forget the channel.
        if connection := self.connection:
            consumer.bound_open_broker_sockets(connection, consumer.COLLECT_SOCKET_TIMEOUT)
            with suppress(Exception):
                connection.collect(socket_timeout=consumer.COLLECT_SOCKET_TIMEOUT)
            connection._default_channel = None
        super().on_connection_error_after_connected(exc)
