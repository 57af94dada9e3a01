"""A task in the form that every system is given, and the rule that splits a set in two."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import goalq
from goalq.tools.base import Tool
from goalq_api.evaluation.results import Outcome, ToolCall


@dataclass(frozen=True)
class ToolSpec:
    """A tool as JSON schemas, with a function that takes its arguments by keyword."""

    name: str
    description: str
    parameters: dict[str, Any]
    function: Callable[..., Any] = field(compare=False)
    output_schema: dict[str, Any] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """goalq's options for it, such as `effect`."""


@dataclass(frozen=True)
class Task:
    id: str
    goal: str
    tools: list[ToolSpec]
    check: Callable[[Outcome], str | None]
    """Returns why an outcome is wrong, or None if it is right."""
    gold_tools: set[str]
    instructions: str | None = None
    gold_plan: dict[str, Any] | None = None
    """The gold calls as a goalq plan."""
    chain: list[dict[str, Any]] = field(default_factory=list)
    """The gold calls as the steps of a planner's reply."""
    template: str | None = None
    """The wording that it shares with other tasks of its set."""


def recording_tools(task: Task, calls: list[ToolCall]) -> list[Tool]:
    """Make the task's tools, each of which appends to `calls` when it really runs."""
    return Recorder(task, calls).tools


class Recorder:
    """Tools that serve one task at a time, and note its calls. Tasks with the same tools share them."""

    def __init__(self, task: Task, calls: list[ToolCall]) -> None:
        self._lock = Lock()
        self.serve(task, calls)
        self.tools: list[Tool] = [
            goalq.tool_from_schema(
                t.name, t.description, t.parameters, partial(self._call, t.name), t.output_schema, **t.options
            )
            for t in task.tools
        ]

    def serve(self, task: Task, calls: list[ToolCall]) -> None:
        self._functions, self._calls = {spec.name: spec.function for spec in task.tools}, calls

    def _call(self, name: str, /, **args: Any) -> Any:
        with self._lock:
            result = self._functions[name](**args)
            self._calls.append(ToolCall(tool=name, args=args, result=result))
            return result


def digest(*parts: Any) -> str:
    """The SHA-256 of the parts, joined by spaces."""
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()


def half_of(task_id: str) -> str:
    """Return "tune" if the SHA-256 of the id is even, else "test"."""
    return "test" if int(digest(task_id), 16) % 2 else "tune"


def in_hash_order(tasks: Iterable[Task], half: str) -> list[Task]:
    """The tasks of "tune", "test" or "all", ordered by the SHA-256 of their ids."""
    return sorted((task for task in tasks if half in ("all", half_of(task.id))), key=lambda t: digest(t.id))


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
