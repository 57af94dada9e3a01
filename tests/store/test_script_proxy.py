"""A proxy that refuses scripts with no keys is named by `doctor` and by `submit`."""

import socket
import socketserver
import threading
from contextlib import suppress

import hiredis
import pytest

import goalq
from goalq.errors import SetupError
from goalq.settings import Settings
from tests.cli.conftest import goalq as command
from tests.support.redis_server import RedisServer
from tests.workers.harness import step

__all__ = ["command"]

REFUSAL = "ERR for redis cluster, eval/evalsha number of keys can't be negative or zero"


@pytest.fixture
def proxy_url(tmp_path):
    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", redis.port)) as upstream:
                threading.Thread(target=self.replies, args=[upstream], daemon=True).start()
                reader = hiredis.Reader()
                while data := self.request.recv(65536):
                    reader.feed(data)
                    while words := reader.gets():
                        if words[0].upper().startswith(b"EVAL") and words[2] == b"0":
                            words = ["EVAL", "return redis.error_reply(ARGV[1])", 0, REFUSAL]
                        upstream.sendall(hiredis.pack_command(tuple(words)))
                upstream.shutdown(socket.SHUT_RDWR)

        def replies(self, upstream):
            with suppress(OSError):
                while data := upstream.recv(65536):
                    self.request.sendall(data)

    with (
        RedisServer(tmp_path / "redis") as redis,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as server,
    ):
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"redis://127.0.0.1:{server.server_address[1]}/0"
        server.shutdown()


def test_both_name_the_refusal(proxy_url, command):
    with goalq.Client(proxy_url, settings=Settings()) as client, pytest.raises(SetupError, match="no keys"):
        client.submit("Go", plan=[step("a")])
    assert "declare no keys" in command("doctor", "--redis-url", proxy_url).out
