"""A small HTTP/1.1 server on a free loopback port, with a thread for each connection."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.message import Message as Headers
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from goalq.serialization.json_codec import as_text
from goalq.testing.scripted_model.protocol import Raw

Respond = Callable[[str, Headers, bytes], Raw]
"""Takes a request's method and path (as in `GET /v1/models`), its headers and its body."""


class LoopbackServer(ThreadingTCPServer):
    """An HTTP server that passes each request to one function."""

    daemon_threads = True
    # Hundreds of worker threads connect at once, and a connection that overflows waits a second to try again.
    request_queue_size = 2048

    def __init__(self, respond: Respond) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.port: int = self.server_address[1]
        self._connections: set[socket.socket] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, name="scripted-model", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stop accepting, and close the open connections."""
        self._stopping = True
        with suppress(OSError):  # Wakes the accepting thread, which thus need not poll.
            socket.create_connection(("127.0.0.1", self.port)).close()
        self._thread.join()
        self.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()

    def process_request(self, request: Any, client_address: Any) -> None:
        """Track the connection, so that `stop` can close it."""
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        """Close the connection, and stop tracking it."""
        self._connections.discard(request)
        super().close_request(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: LoopbackServer

    def handle(self) -> None:
        with suppress(OSError):  # Clients that time out or are killed are part of many tests.
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        self._send(self.server.respond(f"{self.command} {self.path}", self.headers, body))

    do_GET = do_POST

    def _send(self, response: Raw) -> None:
        if isinstance(response.body, Iterator):
            self.wfile.write(_head(response, {"Transfer-Encoding": "chunked"}))
            for piece in filter(None, map(_bytes, response.body)):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.write(b"0\r\n\r\n")
        else:
            body = _bytes(response.body)
            self.wfile.write(_head(response, {"Content-Length": str(len(body))}) + body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the output of tests clean."""


def _head(response: Raw, framing: dict[str, str]) -> bytes:
    given = {name.title(): value for name, value in response.headers.items()}
    headers = {"Content-Type": "application/json"} | framing | given
    lines = [f"HTTP/1.1 {response.status} Scripted", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def _bytes(body: object) -> bytes:
    return body if isinstance(body, bytes) else as_text(body).encode(errors="backslashreplace")
