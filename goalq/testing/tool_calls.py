"""Calling a tool from a unit test, with no worker and no store."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from goalq.errors import NotFound
from goalq.tools import context
from goalq.tools.usage import UsageReport


@dataclass(frozen=True)
class RecordedCall(context.Call):
    """What `goalq.current_call()` gives inside `calling`, with a record of what the tool did."""

    artifacts: dict[str, bytes] = field(default_factory=dict)
    """Those given, and those that the tool saved."""
    usage: list[UsageReport] = field(default_factory=list)
    revisions: list[tuple[str, bool]] = field(default_factory=list)
    """The reason and `disproves` of each `revise_plan`."""


@dataclass(frozen=True)
class _Files:
    contents: dict[str, bytes]

    def save(self, name: str, data: bytes, content_type: str) -> None:
        self.contents[name] = data

    def load(self, name: str) -> bytes:
        if name not in self.contents:
            raise NotFound(f"The goal has no artifact named {name!r}.")
        return self.contents[name]


@contextmanager
def calling(
    metadata: Mapping[str, Any] | None = None,
    *,
    artifacts: Mapping[str, bytes | str] | None = None,
    secrets: Mapping[str, str] | None = None,
    idempotency_key: str | None = None,
    goal_id: str = "test-goal",
    step_id: str = "test-step",
    tool: str = "test-tool",
) -> Iterator[RecordedCall]:
    """Let the tools that the block calls use `current_call`, artifacts, `report_usage` and `revise_plan`.

    Each block has a new idempotency key, unless one is given.
    """
    files = {
        name: data.encode() if isinstance(data, str) else data for name, data in (artifacts or {}).items()
    }
    usage: list[UsageReport] = []
    revisions: list[tuple[str, bool]] = []
    call = RecordedCall(
        goal_id,
        step_id,
        tool,
        dict(metadata or {}),
        idempotency_key or uuid4().hex,
        _Files(files),
        revise=lambda reason, disproves: revisions.append((reason, disproves)),
        report=usage.append,
        secrets=dict(secrets or {}),
        artifacts=files,
        usage=usage,
        revisions=revisions,
    )
    with context.calling(call):
        yield call
