"""The embedded Redis, used when no URL is set."""

import atexit
import os
import sys
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from goalq.errors import SetupError

_lock = threading.Lock()
_urls: dict[Path, str | None] = {}
_attachments = ExitStack()
atexit.register(_attachments.close)


def attach(home: Path) -> str | None:
    """Start or join the server of `home`, and return its URL, or None if there is no Redis program.

    The server runs until its last user leaves.
    """
    if os.name != "posix":
        return None
    from goalq.embedded.redis_server import shared_server

    home = home.expanduser().resolve()
    with _lock:
        if home not in _urls:
            try:
                _urls[home] = _attachments.enter_context(shared_server(home))
            except OSError as error:
                raise SetupError(
                    f"Cannot keep the embedded Redis in {home}: {error}. Set GOALQ_HOME to another folder."
                ) from error
        return _urls[home]


def attach_memory() -> str:
    """Start an in-memory server in this process, and return its URL."""
    with _lock:
        return _memory_url()


def detach() -> None:
    """Leave every server now. A normal exit does this; `os._exit` would not wait for them to stop."""
    with _lock:
        _attachments.close()
        _urls.clear()
        _memory_url.cache_clear()


@cache
def _memory_url() -> str:
    from goalq.embedded.memory_redis.server import memory_redis

    print(
        "Warning: no Redis is available, so goals are kept in memory and nothing is saved. "
        "Install redis-server or set GOALQ_REDIS_URL.",
        file=sys.stderr,
    )
    return _attachments.enter_context(memory_redis())
