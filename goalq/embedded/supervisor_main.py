"""Run a server for as long as anyone uses it: `supervisor_main.py USERS_LOCK PROGRAM [ARGUMENT...]`.

Each user holds a shared lock on the file USERS_LOCK. The kernel drops it however that user ends,
`kill -9` included, so the supervisor gets its exclusive lock exactly when the last one has gone. It holds
that lock until it exits, which makes a newcomer wait instead of meeting a server half stopped.

This file runs as a script on the standard library alone, so that it starts in milliseconds.
"""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

STOP_SECONDS = 10
PR_SET_PDEATHSIG = 1


def supervise(users_lock: str, command: list[str]) -> int:
    """Run `command` until its last user leaves, and return the exit status."""
    users = os.open(users_lock, os.O_RDWR)
    # Left to its default, SIGTERM would end the supervisor and leave the server.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    # The server inherits the starter's descriptors, and so holds whatever lock was passed down.
    server = subprocess.Popen(command, close_fds=False, preexec_fn=_prepare_server)
    for cue in (lambda: fcntl.flock(users, fcntl.LOCK_EX), lambda: signal.sigwait([signal.SIGTERM])):
        threading.Thread(target=_stop_after, args=(cue, server), daemon=True).start()
    return server.wait()


def _stop_after(cue: Callable[[], object], server: subprocess.Popen[bytes]) -> None:
    cue()
    server.terminate()
    try:
        server.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()


def _prepare_server() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    if sys.platform == "linux":  # There, even a supervisor that is killed takes its server along.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1], sys.argv[2:]))
