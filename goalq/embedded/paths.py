"""Where the embedded server keeps its files, out of other users' reach."""

import hashlib
import os
import stat
from pathlib import Path

from goalq.errors import SetupError

# A socket's address holds 104 bytes on macOS and 108 on Linux.
MAX_SOCKET_BYTES = 100


def data_folder(home: Path) -> Path:
    """Create and return the server's private folder."""
    home.mkdir(parents=True, exist_ok=True)
    return _private(home / "redis")


def socket_path(folder: Path) -> Path:
    """Return the socket's path: beside the data, or under /tmp if that would be too long."""
    beside_data = folder / "redis.sock"
    if len(os.fsencode(beside_data)) <= MAX_SOCKET_BYTES and str(beside_data).isprintable():
        return beside_data
    # Not TMPDIR: it may be long itself, and all commands must agree whatever their environment.
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:24]
    return _private(Path(f"/tmp/goalq-{os.getuid()}")) / f"{name}.sock"


def _private(folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise SetupError(
            f"{folder} is a link or belongs to another user, so the embedded Redis would not be private. "
            "Remove it, or set GOALQ_HOME to another folder."
        )
    if stat.S_IMODE(found.st_mode) != 0o700:
        folder.chmod(0o700)
    return folder
