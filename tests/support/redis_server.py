import socket
import subprocess
from functools import cache

import redis

from goalq.embedded.executable import find_server
from tests.support.programs import missing
from tests.support.waiting import free_port, until


@cache
def server_program():
    return str(find_server() or missing("redis-server"))


class RedisServer:
    """A real server on a free port, which a test may kill and start again on the same data."""

    def __init__(self, folder, *options, config=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.options = options
        self.program = [server_program()]
        if config is not None:  # A sentinel insists on a file that it can rewrite.
            (folder / "redis.conf").write_text(config, encoding="utf-8")
            self.program.append(str(folder / "redis.conf"))
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, decode_responses=True)

    def start(self):
        where = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.folder)]
        command = [*self.program, *where, "--save", "", "--appendonly", "yes", "--logfile", "redis.log"]
        # With everysec, a Redis that has WAITAOF would make each write wait for up to a second.
        self.process = subprocess.Popen([*command, "--appendfsync", "no", *self.options])
        until(self._answers, "Redis to start")

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "redis.log").read_text()
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=5) as link:
                link.sendall(b"PING\r\n")
                return link.recv(64).startswith((b"+PONG", b"-NOAUTH"))
        except OSError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()
