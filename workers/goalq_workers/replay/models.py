"""What a replay reports."""

import json
from difflib import unified_diff
from itertools import islice
from typing import Any, Literal

from goalq.goal import Goal
from goalq.serialization.data_model import DataModel
from goalq_planner.prompting.truncate import clip

Kind = Literal["prompt", "model_call", "tool_call", "decision", "step", "goal"]

_DIFF_LINES, _LINE_CHARACTERS = 40, 400


class Difference(DataModel):
    """One place where the replay left the recording."""

    kind: Kind
    step: str | None
    """A step's id, or `plan`, `replan` or `answer`. None if it concerns the whole goal."""
    message: str
    recorded: Any = None
    replayed: Any = None

    def __str__(self) -> str:
        where = "The goal" if self.step is None else f"Step {self.step!r}"
        lines = unified_diff(_lines(self.recorded), _lines(self.replayed), "recorded", "replayed", n=2)
        shown = (clip(line.rstrip("\n"), _LINE_CHARACTERS) for line in islice(lines, _DIFF_LINES))
        return "\n".join([f"{where} {self.message}", *shown])


class ReplayedCall(DataModel):
    """A tool call that the replay asked for. None is really made."""

    step: str
    tool: str
    args: dict[str, Any]
    result: Any = None
    error: str | None = None


class Replay(DataModel):
    """The outcome of a replay. It is true if nothing differs, so a test can assert it."""

    goal: Goal
    """The goal as the replay left it."""
    recorded: Goal
    calls: list[ReplayedCall]
    differences: list[Difference]
    """In the order met. The later ones may only follow from the first."""

    @property
    def difference(self) -> Difference | None:
        """The first place where the replay differs, or None."""
        return self.differences[0] if self.differences else None

    def __bool__(self) -> bool:
        return not self.differences

    def __str__(self) -> str:
        return str(self.difference or f"No difference: the recorded goal is {self.recorded.status}.")

    __repr__ = __str__


def _lines(value: Any) -> list[str]:
    if value is None:
        return []
    return (value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)).splitlines()
