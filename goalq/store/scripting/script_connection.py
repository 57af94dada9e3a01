"""Sends Lua scripts over a raw connection.

That skips redis-py's retries, hooks and metrics, which cost more than the round trip.
"""

import os
import time
from typing import Any

from hiredis import pack_command

# A connection that answered this recently is used again without the pool's test of its socket.
WARM_SECONDS = 0.1


class ScriptConnection:
    """Sends commands on pooled connections, reusing those that answered most recently."""

    def __init__(self, pool: Any) -> None:
        self._pool = pool
        self._answered: list[tuple[Any, float]] = []

    def exchange(self, *words: Any) -> list[bytes]:
        """Send one command and return its reply."""
        connection = self._take()
        try:
            connection.send_packed_command([pack_command(words)])
            reply: list[bytes] = connection.read_response()
        except BaseException:
            self._pool.release(connection)
            raise
        self._answered.append((connection, time.monotonic()))
        return reply

    def _take(self) -> Any:
        while True:
            try:
                connection, at = self._answered.pop()
            except IndexError:
                return self._pool.get_connection()
            if time.monotonic() - at < WARM_SECONDS and connection.pid == os.getpid():
                return connection
            self._pool.release(connection)
