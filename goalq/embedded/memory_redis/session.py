"""One client of the in-memory store: fakeredis's commands, on a real socket."""

import hashlib
import secrets
import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader
from queue import SimpleQueue
from typing import Any

import redis
from fakeredis import FakeServer
from fakeredis._clients._tcp_server import encode_reply
from fakeredis._helpers import SimpleError
from fakeredis._socket._fakesocket import FakeSocket

from goalq.embedded.memory_redis import cjson

MAX_LENGTH = 512 * 2**20


class Session(FakeSocket):
    """One client's connection to the in-memory server."""

    def __init__(self, data: FakeServer, link: socket.socket, password: str) -> None:
        super().__init__(data, 0, client_class=redis.Redis)
        self.link = link
        self.password = password.encode()
        self.admitted = False
        self.hung_up = False
        self.running = b""
        # A publisher delivers under the store's lock, so it must never wait for a slow subscriber.
        self.publisher: SimpleQueue[bytes] = SimpleQueue()

    def serve(self) -> None:
        """Run the client's commands until it disconnects."""
        writer = threading.Thread(target=self._write_replies, name="goalq-memory-replies", daemon=True)
        writer.start()
        with self.link, self.link.makefile("rb") as requests:
            with suppress(OSError, ValueError):
                self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while True:
                    self._answer(_read_command(requests))
            self.hang_up()
            self.publisher.put(b"")
            writer.join()
        with self._server.lock:
            self.kill()

    def hang_up(self) -> None:
        """Close the connection."""
        self.hung_up = True
        with suppress(OSError):
            self.link.shutdown(socket.SHUT_RDWR)

    def put_response(self, msg: Any) -> None:
        """Queue a reply for the writer thread."""
        self.publisher.put(encode_reply(msg, self._client_info.protocol_version, nested=True))

    def _write_replies(self) -> None:
        with suppress(OSError):
            while reply := self.publisher.get():
                self.link.sendall(reply)

    def _answer(self, command: list[bytes]) -> None:
        try:
            self.running = command[0].upper()
            self._process_command(self._authenticated(command))
        except SimpleError as error:
            self.put_response(self._decode_error(error))
        except Exception as error:  # A fault in fakeredis fails one command, not the connection.
            self.put_response(self._decode_error(SimpleError(f"ERR {error!r}")))

    def _authenticated(self, command: list[bytes]) -> list[bytes]:
        """The command without its credentials, which fakeredis knows nothing of."""
        if self.running == b"AUTH":
            self._check_password(command[-1])
            return [b"ECHO", b"OK"]
        if self.running == b"HELLO" and len(command) >= 5 and command[2].upper() == b"AUTH":
            self._check_password(command[4])
            return command[:2] + command[5:]
        if not self.admitted:
            raise SimpleError("NOAUTH Authentication required.")
        return command

    def _check_password(self, given: bytes) -> None:
        if not secrets.compare_digest(given, self.password):
            raise SimpleError("WRONGPASS invalid username-password pair or user is disabled.")
        self.admitted = True

    def _decode_error(self, error: SimpleError) -> Any:
        # Kept as text, so that its code survives; on one line, since a Lua traceback would end the reply.
        return SimpleError(" ".join(error.value.split()))

    def _get_server_runtime(self, server: FakeServer) -> Any:
        lua = super()._get_server_runtime(server)
        lua.globals()[b"cjson"][b"encode"] = cjson.encode
        lua.globals()[b"redis"][b"sha1hex"] = _sha1hex
        return lua

    def _blocking(
        self, timeout: float | None, func: Callable[[bool], Any], shape: Callable[[Any], Any] | None = None
    ) -> Any:
        def attempt(first: bool) -> Any:
            # A message popped for a client that has gone would be lost. Reading takes nothing.
            if self.hung_up or (not first and self.running != b"XREAD" and self._peer_has_gone()):
                raise SimpleError("ERR the connection is closed")
            return func(first)

        return super()._blocking(timeout, attempt, shape)

    def _peer_has_gone(self) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self.link, selectors.EVENT_READ)
            try:
                return bool(selector.select(0)) and not self.link.recv(1, socket.MSG_PEEK)
            except OSError:
                return True


def _read_command(requests: BufferedReader) -> list[bytes]:
    """Raises ValueError at the end of the stream, or at anything but an array of strings."""
    return [_read_string(requests) for _ in range(_read_length(requests, b"*"))]


def _read_string(requests: BufferedReader) -> bytes:
    text = requests.read(_read_length(requests, b"$"))
    if requests.read(2) != b"\r\n":
        raise ValueError("The request is cut short.")
    return text


def _read_length(requests: BufferedReader, marker: bytes) -> int:
    line = requests.readline(32)
    if not line.startswith(marker) or not 0 <= int(line[1:]) <= MAX_LENGTH:
        raise ValueError("The request is not in Redis's protocol.")
    return int(line[1:])


def _sha1hex(data: bytes) -> bytes:
    """Redis gives scripts this function, and fakeredis does not."""
    return hashlib.sha1(data, usedforsecurity=False).hexdigest().encode()
