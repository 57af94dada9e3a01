"""A folder that paths from a model cannot leave."""

import os
import shutil
import uuid
from pathlib import Path

from goalq.errors import SetupError
from goalq.settings import CONFIG_FILE


class Workspace:
    """Reads and writes files inside one folder, and refuses paths that leave it."""

    def __init__(self, folder: Path) -> None:
        self._root = folder.expanduser().resolve()
        # These hold keys and name commands to run, and lie inside a workspace of ".".
        self._settings = {
            Path(name).resolve() for name in (".env", os.environ.get("GOALQ_CONFIG") or CONFIG_FILE)
        }
        try:
            self._root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"Cannot use {folder} as the workspace: {error.strerror}.") from None

    def file(self, path: str) -> Path:
        """Return the path of an existing regular file. Reading a pipe or a device might never end."""
        if not (file := self._locate(path)).is_file():
            raise FileNotFoundError(f"The workspace has no file {path!r}.")
        return file

    def names(self, path: str) -> list[str]:
        """List a folder's entries, with a slash after each subfolder."""
        if not (folder := self._locate(path)).is_dir():
            raise FileNotFoundError(f"The workspace has no folder {path!r}.")
        with os.scandir(folder) as entries:
            return sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)

    def write(self, path: str, data: bytes) -> None:
        """Write a file atomically, so that not even a crash leaves half of it."""
        if (target := self._locate(path)).is_dir():
            raise IsADirectoryError(f"{path!r} is a folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".goalq-{uuid.uuid4().hex}")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _locate(self, path: str) -> Path:
        place = Path(os.path.realpath(self._root / path))
        # realpath gives up at a loop of links, and leaves the links after it unresolved.
        if not place.is_relative_to(self._root) or any(part.is_symlink() for part in (place, *place.parents)):
            raise PermissionError(f"{path!r} is outside the workspace. Use a relative path inside it.")
        if place in self._settings:
            raise PermissionError(f"{path!r} holds goalq's own settings, which tools may not touch.")
        return place
