"""Tools for the files of a workspace."""

from pathlib import Path

from pydantic import NonNegativeInt

from goalq.serialization.decoding import decode
from goalq.tools.base import Tool
from goalq.tools.context import load_artifact, save_artifact
from goalq.tools.tool import tool
from goalq_workers.tools.builtin.workspace import Workspace

MAX_READ_BYTES = 20_000_000
MAX_NAMES = 1000


def file_tools(folder: Path) -> list[Tool]:
    """Return the tools that read and write files in `folder`."""
    workspace = Workspace(folder)

    @tool(effect="read")
    def read_file(path: str, encoding: str | None = None) -> str:
        """Read a text file in the workspace."""
        with workspace.file(path).open("rb") as file:
            data = file.read(MAX_READ_BYTES + 1)
        # A part must not pass for the whole: the next step might write it back.
        if len(data) > MAX_READ_BYTES:
            raise ValueError(f"{path!r} is larger than the {MAX_READ_BYTES // 10**6} MB that can be read.")
        return decode(data, path, encoding=encoding, keep_newlines=True)

    @tool(effect="idempotent", free_text=["content"])
    def write_file(path: str, content: str) -> str:
        """Create or replace a text file in the workspace. Returns its path."""
        workspace.write(path, content.encode())
        return path

    @tool(effect="read")
    def list_files(path: str = ".", skip: NonNegativeInt = 0) -> list[str]:
        """List a folder of the workspace."""
        names = workspace.names(path)[skip:]
        more = len(names) - MAX_NAMES
        return names if more <= 0 else [*names[:MAX_NAMES], f"[{more} more: use skip={skip + MAX_NAMES}]"]

    @tool(effect="idempotent")
    def file_to_artifact(path: str, name: str | None = None) -> str:
        """Save a workspace file as an artifact, for the user and other machines. Returns its name."""
        return save_artifact(name or Path(path).name, workspace.file(path))

    @tool(effect="idempotent")
    def artifact_to_file(name: str, path: str | None = None) -> str:
        """Copy an artifact into the workspace. Returns its path."""
        workspace.write(path or name, load_artifact(name))
        return path or name

    return [read_file, write_file, list_files, file_to_artifact, artifact_to_file]
