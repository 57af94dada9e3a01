"""Start a server that cannot outlive its users."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

SUPERVISOR = Path(__file__).with_name("supervisor_main.py")
MAX_LOG_BYTES = 1_000_000


def start_supervised(
    command: Sequence[str],
    *,
    users_lock: Path,
    log: Path,
    env: Mapping[str, str],
    holding: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Run `command` in the log's folder while anyone holds `users_lock`. Returns its supervisor."""
    overgrown = log.exists() and log.stat().st_size > MAX_LOG_BYTES
    with log.open("wb" if overgrown else "ab") as output:
        return subprocess.Popen(
            [sys.executable, "-I", "-S", str(SUPERVISOR), str(users_lock), *command],
            cwd=log.parent,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=holding,
            umask=0o077,
            # Out of the terminal's reach: after Ctrl-C a worker needs its servers in order to drain.
            start_new_session=True,
        )


def log_tail(log: Path) -> str:
    """Return the last lines of a log, on one line."""
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    return " / ".join(line.strip() for line in lines[-3:]) or "it wrote nothing"
