"""One Redis for each home, shared by the processes that run at once.

Two lock files hold all the state. Each user holds `users.lock`, shared. The server and its supervisor
hold `server.lock`, so two servers never write one file. Any user who finds that lock free starts a
server, which makes the first start and the restart after a crash the same path.
"""

import fcntl
import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from goalq.embedded.executable import find_server
from goalq.embedded.locks import is_held, opened, shared, try_lock
from goalq.embedded.paths import data_folder, socket_path
from goalq.embedded.supervisor import log_tail, start_supervised
from goalq.embedded.supervisor_main import STOP_SECONDS
from goalq.errors import SetupError

START_SECONDS = 120
WATCH_SECONDS = 0.25
POLL_SECONDS = 0.005
OPTIONS = {
    "port": "0",
    "unixsocketperm": "600",
    "appendonly": "yes",
    "appendfsync": "everysec",
    "save": "",
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
    # Redis acts on SIGTERM at its next tick, and the last command waits for that.
    "hz": "50",
}


class NoProgram(SetupError):
    """No server is running, and there is nothing to start one with."""


@contextmanager
def shared_server(home: Path) -> Iterator[str | None]:
    """Use `home`'s server, starting it if need be. Gives its URL, or None if there is no program."""
    server = Server(data_folder(home))
    user = os.getpid()
    try:
        with shared(server.users_lock):
            try:
                server.wait_until_ready()
            except NoProgram:
                yield None
                return
            with _watching(server):
                yield f"unix://{quote(str(server.socket))}"
    finally:
        if os.getpid() == user:  # A forked child must not wait for its parent's server.
            server.wait_for_exit()


@contextmanager
def _watching(server: "Server") -> Iterator[None]:
    leaving = threading.Event()

    def watch() -> None:
        while not leaving.wait(WATCH_SECONDS):
            with suppress(OSError, SetupError):  # The outage itself reaches the user through the store.
                server.start_if_down()

    watcher = threading.Thread(target=watch, name="goalq-embedded-redis", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        leaving.set()
        watcher.join()


class Server:
    """One home's Redis process and its lock files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.socket = socket_path(folder)
        self.users_lock = folder / "users.lock"
        self.server_lock = folder / "server.lock"
        self.log = folder / "redis.log"
        self.supervisor: subprocess.Popen[bytes] | None = None

    def start_if_down(self) -> None:
        """Start the server unless one is running. Raises NoProgram."""
        if self.supervisor:
            self.supervisor.poll()  # Reaps one that has ended.
        if is_held(self.server_lock):
            return
        # Found before the lock is taken, since a fetch may last longer than others wait for a start.
        if (program := find_server()) is None:
            raise NoProgram("No Redis server program was found.")
        with opened(self.server_lock) as lock:
            if try_lock(lock):
                self.supervisor = self._start(program, lock)

    def _start(self, program: Path, lock: int) -> subprocess.Popen[bytes]:
        options = {**OPTIONS, "unixsocket": str(self.socket)}
        command = [str(program), *(word for name, value in options.items() for word in (f"--{name}", value))]
        # Redis refuses to start under a locale that is named but not installed.
        env = {"LC_ALL": "C"}
        return start_supervised(command, users_lock=self.users_lock, log=self.log, env=env, holding=[lock])

    def wait_until_ready(self) -> None:
        """Wait until the server answers. Raises SetupError if it does not start."""
        deadline = time.monotonic() + START_SECONDS
        while not self._ask(b"PING").startswith(b"+PONG"):
            if self.supervisor is None:
                self.start_if_down()
            elif self.supervisor.poll() is not None:
                raise SetupError(f"The embedded Redis did not start: {log_tail(self.log)} (in {self.log}).")
            if time.monotonic() > deadline:
                raise SetupError(f"The embedded Redis does not answer at {self.socket}; see {self.log}.")
            time.sleep(POLL_SECONDS)

    def wait_for_exit(self) -> None:
        """After this user has left, wait for the server to stop, unless another still uses it."""
        # The home may be a temporary folder that is gone by now. Then only the supervisor can be waited for.
        gone = not self.folder.exists()
        with suppress(OSError, subprocess.TimeoutExpired):
            if (gone or self._wait_for_stop()) and self.supervisor:
                self.supervisor.wait(1)

    def _wait_for_stop(self) -> bool:
        deadline = time.monotonic() + STOP_SECONDS + 1
        # One at a time, or two who leave together would each take the other's probe for a user.
        with FileLock(self.folder / "leaving.lock"):
            while is_held(self.server_lock):
                if self._is_used() or time.monotonic() > deadline:
                    return False
                time.sleep(POLL_SECONDS)
        return True

    def _is_used(self) -> bool:
        with opened(self.users_lock) as probe:
            if try_lock(probe):
                # Nobody is here and nobody can enter. This also stops a server whose supervisor was killed.
                self._ask(b"SHUTDOWN")
                return False
            return try_lock(probe, fcntl.LOCK_SH)  # Refused only while the supervisor is stopping the server.

    def _ask(self, command: bytes) -> bytes:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as link:
            link.settimeout(1)
            link.connect(str(self.socket))
            link.sendall(command + b"\r\n")
            return link.recv(64)
        return b""
