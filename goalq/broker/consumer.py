"""A Celery consumer that survives losing Redis, is back as soon as Redis is, and stops at once."""

import logging
import time
from contextlib import suppress
from typing import Any

from celery.worker import loops, state
from celery.worker.consumer import consumer
from redis import RedisError

from goalq.broker.internals.consumer import release_broken
from goalq.broker.internals.poll import Poll

log = logging.getLogger(__name__)

RECONNECT_SECONDS = 0.25


class Consumer(consumer.Consumer):  # type: ignore[misc]
    """Reconnects four times a second, and ends its blocking read when the worker stops."""

    def loop(self, *arguments: Any) -> None:
        """Consume until the worker stops, then end the blocking read at once."""
        poll = Poll(self.task_consumer.channel)
        try:
            (loops.asynloop if self.hub else loops.synloop)(*arguments)
        except SystemExit:
            with suppress(RedisError):
                poll.end()
            raise

    def ensure_connected(self, conn: Any) -> Any:
        """Connect to the broker, retrying at short intervals for as long as it takes."""
        # Celery's pauses grow to 30 s, in which the jobs that an outage held up would find no worker.
        reported = False
        while True:
            try:
                return conn.ensure_connection(max_retries=0, reraise_as_library_errors=False)
            except conn.recoverable_connection_errors as error:
                if not reported:
                    log.warning("The worker takes no offers until Redis is back: %s", error)
                reported = True
            conn.maybe_switch_next()
            state.maybe_shutdown()
            time.sleep(RECONNECT_SECONDS)

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        """Release the broken connection before Celery reconnects."""
        if self.connection:
            release_broken(self.connection)
        super().on_connection_error_after_connected(exc)
