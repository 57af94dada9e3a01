"""Find a server program."""

import shutil
from pathlib import Path


def find_server() -> Path | None:
    found = shutil.which("redis-server") or shutil.which("valkey-server")
    return Path(found) if found else None
