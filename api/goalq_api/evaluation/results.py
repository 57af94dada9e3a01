"""What a run of one case did, and the folder that holds a file for each such run."""

import re
import zlib
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from goalq.errors import InvalidInput
from goalq.goal import Usage
from goalq.goal.expect import RecordedCall
from goalq_planner.parsing.declines import CODES

ToolCall = RecordedCall


class Outcome(BaseModel):
    """How a goal ended, and the tool calls that it made."""

    goal_id: str
    status: str
    partial: bool = False
    answer: Any = None
    error: str | None = None
    error_code: str | None = None
    calls: list[ToolCall] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    seconds: float = 0
    task_steps: int | None = None
    """How many of its steps were tasks for a model. None if it had no plan."""

    @property
    def declined(self) -> bool:
        """Whether a model ended the goal with `needs` or `cannot`."""
        return self.error_code in CODES.values()


class Result(Outcome):
    """An outcome with its score."""

    id: str
    correct: bool
    reason: str | None = None
    """Why it is wrong, as "kind: detail"."""
    expected: dict[str, Any] | None = None
    fingerprint: str | None = None
    """A hash of the goal, models and tools. A result is reused only while it stays the same."""

    @property
    def unnoticed_miss(self) -> bool:
        """Whether it is wrong although the goal says `completed` and not `partial`."""
        return not self.correct and self.status == "completed" and not self.partial


class ResultFolder:
    """The results of one evaluation. Each case has its own files, so several processes can share it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def file(self, case_id: str, suffix: str = ".json") -> Path:
        """The path of a case's result or, with ".txt", of its requests and replies."""
        name = re.sub(r"[^\w-]", "_", case_id.lower())[:50]
        # Ids that differ only in case or punctuation must not share a file.
        if name != case_id:
            name += f"-{zlib.crc32(case_id.encode(errors='replace')):08x}"
        return self.path / f"{name}{suffix}"

    def get(self, case_id: str) -> Result | None:
        """The saved result of a case, if it has one."""
        return _read(self.file(case_id)) if self.file(case_id).exists() else None

    def all(self) -> list[Result]:
        """Every saved result."""
        return [_read(path) for path in sorted(self.path.glob("*.json"))]

    def save(self, result: Result, conversation: str | None = None) -> None:
        """Save a result, and its requests and replies as text."""
        if conversation is not None:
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
