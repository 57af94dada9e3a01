"""A stand-in for Redis inside this process."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fakeredis import FakeServer

from goalq.embedded.memory_redis.session import Session


@contextmanager
def memory_redis() -> Iterator[str]:
    """Serve an empty fakeredis on a free loopback port, and give its URL. Nothing is saved."""
    server = MemoryServer()
    accepting = threading.Thread(target=server.accept_clients, name="goalq-memory-redis", daemon=True)
    accepting.start()
    try:
        yield f"redis://:{server.password}@127.0.0.1:{server.port}/0"
    finally:
        server.stop_accepting()
        accepting.join()
        server.drop_clients()


class MemoryServer:
    """Stands in for fakeredis's `TcpFakeServer`, which cannot carry Celery.

    That one polls every 10 ms, cuts large replies short, lets a client that has gone pop a message,
    takes anyone's commands, and cannot stop while a client is blocked.
    """

    def __init__(self) -> None:
        self.data = FakeServer()
        # Whoever reaches the store can run the user's tools, and any local user can reach a port.
        self.password = secrets.token_hex(16)
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self.port = self.listener.getsockname()[1]
        self.stopping = False
        self.sessions: dict[Session, threading.Thread] = {}

    def accept_clients(self) -> None:
        """Accept connections until the server is stopped."""
        with self.listener:
            while not self.stopping:
                with suppress(ConnectionError):
                    self._admit(self.listener.accept()[0])

    def _admit(self, link: socket.socket) -> None:
        session = Session(self.data, link, self.password)
        thread = threading.Thread(
            target=self._serve, args=(session,), name="goalq-memory-client", daemon=True
        )
        self.sessions[session] = thread
        thread.start()

    def _serve(self, session: Session) -> None:
        try:
            session.serve()
        finally:
            del self.sessions[session]

    def stop_accepting(self) -> None:
        """Make `accept_clients` return."""
        self.stopping = True
        with suppress(OSError):  # Closing a listener does not wake `accept`; one last connection does.
            socket.create_connection(("127.0.0.1", self.port), timeout=5).close()

    def drop_clients(self) -> None:
        """Close every connection, and wait for its thread."""
        sessions = self.sessions.copy()
        for session in sessions:
            session.hang_up()
        with self.data.lock:
            for database in self.data.dbs.values():
                database.wake_all()
        for thread in sessions.values():
            thread.join(5)
