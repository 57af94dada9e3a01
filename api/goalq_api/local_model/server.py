"""Run a model server on loopback for the length of a command."""

import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from goalq.embedded.locks import shared
from goalq.embedded.supervisor import log_tail, start_supervised
from goalq.errors import SetupError

HOST = "127.0.0.1"
FETCH_SECONDS = 3600
LOAD_SECONDS = 600


@dataclass(frozen=True)
class Server:
    """How to start a server, and how to tell that it is ready."""

    name: str
    command: Sequence[str]
    env: Mapping[str, str]
    port: int
    health_path: str

    @contextmanager
    def running(self, folder: Path) -> Iterator[str]:
        """Start it in `folder`, and give its base URL. It ends with the block, or with this process."""
        users_lock, log = folder / "users.lock", folder / "server.log"
        with ExitStack() as afterwards, shared(users_lock):
            supervisor = start_supervised(self.command, users_lock=users_lock, log=log, env=self.env)
            afterwards.callback(_terminate, supervisor)
            self._wait_until_ready(supervisor, log)
            yield f"http://{HOST}:{self.port}/v1"

    def _wait_until_ready(self, supervisor: subprocess.Popen[bytes], log: Path) -> None:
        deadline = time.monotonic() + LOAD_SECONDS
        while not self._is_healthy():
            if supervisor.poll() is not None:
                raise SetupError(f"{self.name} could not serve the local model: {log_tail(log)}")
            if time.monotonic() > deadline:
                raise SetupError(f"{self.name} did not load the model in {LOAD_SECONDS} s: {log_tail(log)}")
            time.sleep(0.05)

    def _is_healthy(self) -> bool:
        with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, self.port, timeout=2)) as link:
            link.request("GET", self.health_path)
            return link.getresponse().status == 200
        return False


def free_port() -> int:
    """Find a loopback port that nothing listens on."""
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _terminate(supervisor: subprocess.Popen[bytes]) -> None:
    # Dropping the lock is enough, unless a forked child still has a copy of it.
    supervisor.terminate()
    supervisor.wait()
