"""Running the app under uvicorn."""

import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from goalq.errors import SetupError

# Longer than the idle time of common load balancers, which would otherwise reuse a closed connection.
KEEP_ALIVE_SECONDS = 75
SHUTDOWN_SECONDS = 10
BACKLOG = 2048
OPEN_FILES = 65_536


class Server(uvicorn.Server):
    """A uvicorn server that says when it is ready, and ends its streams when it stops."""

    def __init__(self, app: FastAPI, on_ready: Callable[[], object] = lambda: None) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            ws="none",
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        super().__init__(config)
        self._changes, self._on_ready = app.state.service.changes, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Start serving, then call `on_ready`."""
        await super().startup(sockets)
        if self.started:
            self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End the open streams, then stop."""
        self._changes.close()
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket. Raises SetupError."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise SetupError(f"Cannot listen on {host}:{port}: {cause}.") from None
    # asyncio sets this only on sockets of its own making. Without it, a reply's body waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def allow_many_connections() -> None:
    """Raise the limit on open files, whose usual 1,024 is less than one tenant's streams."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
