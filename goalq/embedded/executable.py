"""Find a server program."""

import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from goalq.errors import SetupError

PROGRAMS = ("redis-server", "valkey-server")
OLDEST = (6, 2)
FETCH_SECONDS = 120


@cache
def find_server() -> Path | None:
    """Find a recent enough Redis on PATH, or fetch one from conda-forge.

    If neither works, print the reason on stderr and return None.
    """
    for name in PROGRAMS:
        if (found := shutil.which(name)) and _version(found) >= OLDEST:
            return Path(found).absolute()

    from goalq.embedded.conda import fetch

    try:
        return fetch("redis-server", "redis-server >=7", timeout=FETCH_SECONDS)
    except SetupError as error:
        print(error, file=sys.stderr)
        return None


def _version(program: str) -> tuple[int, ...]:
    try:
        banner = subprocess.run([program, "--version"], capture_output=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    match = re.search(rb"v=(\d+)\.(\d+)", banner)
    return tuple(map(int, match.groups())) if match else ()
