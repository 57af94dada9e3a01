"""What a run of one case did, and the folder that holds a file for each such run."""

from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from goalq.errors import InvalidInput
from goalq.goal import Usage


class ToolCall(BaseModel):
    """A call that reached a tool."""

    tool: str
    args: dict[str, Any] = Field(default_factory=dict)
    result: Any = None
    error: str | None = None


class Outcome(BaseModel):
    """How a goal ended, and the tool calls that it made."""

    goal_id: str
    status: str
    partial: bool = False
    answer: Any = None
    error: str | None = None
    calls: list[ToolCall] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    seconds: float = 0


class Result(Outcome):
    """An outcome with its score."""

    id: str
    correct: bool
    reason: str | None = None
    """Why it is wrong."""


class ResultFolder:
    """The results of one evaluation. Each case has its own files, so several processes can share it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def file(self, case_id: str, suffix: str = ".json") -> Path:
        """The path of a case's result or, with ".txt", of its requests and replies."""
        return self.path / f"{quote(case_id, safe='')}{suffix}"

    def get(self, case_id: str) -> Result | None:
        """The saved result of a case, if it has one."""
        return _read(self.file(case_id)) if self.file(case_id).exists() else None

    def all(self) -> list[Result]:
        """Every saved result."""
        return [_read(path) for path in sorted(self.path.glob("*.json"))]

    def save(self, result: Result, conversation: str) -> None:
        """Save a result, and its requests and replies as text."""
        write_atomically(self.file(result.id, ".txt"), conversation)
        write_atomically(self.file(result.id), result.model_dump_json(indent=2) + "\n")


def write_atomically(path: Path, text: str) -> None:
    """Write a file so that neither an interruption nor another process can see half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    draft.replace(path)


def _read(path: Path) -> Result:
    try:
        return Result.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InvalidInput(f"{path} is not a result of goalq eval. Move it out of the folder.") from None
