"""The data that prompts are built from. It leaves out the goal's `metadata`, so no prompt can leak it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from goalq.experience import Experience
from goalq.files.attachments import Attachment
from goalq.goal import SideEffect
from goalq.goal.doubts import Doubt
from goalq.plan import Strategy
from goalq.serialization.json_codec import as_text
from goalq.tools.toolbox import Toolbox
from goalq_planner.prompting.files import GoalFile


@dataclass(frozen=True)
class EarlierCall:
    """A tool call that an earlier goal made."""

    tool: str
    args: Mapping[str, Any]
    result: Any
    error: str | None = None


@dataclass(frozen=True)
class EarlierFile:
    """A file that an earlier goal was given, or saved."""

    goal_id: str
    about: Attachment
    untrusted: bool = False
    """Whether a step saved it in a goal that may have read untrusted text."""


@dataclass(frozen=True)
class EarlierGoal:
    """A goal that this one follows."""

    goal: str
    status: str
    answer: Any
    effects: Sequence[SideEffect]
    context: Any = None
    messages: Sequence[str] = ()
    outsiders: Sequence[str] = ()
    """Its untrusted input and messages."""
    untrusted: bool = False
    """Whether anything of it may hold untrusted text."""
    calls: Sequence[EarlierCall] = ()
    steps_left_out: int = 0
    error: str | None = None
    files: Sequence[EarlierFile] = ()
    before: Sequence["EarlierGoal"] = ()
    """On the last goal of a conversation: the goals before it, oldest first."""
    starts_earlier: bool = False
    """Whether even those follow goals, which are no longer known."""

    @property
    def all_files(self) -> dict[str, EarlierFile]:
        """The files of this goal and those before it, by name. Of one name, the newest counts."""
        return {file.about.name: file for goal in (*self.before, self) for file in goal.files}


GONE = EarlierGoal("", "", None, (), starts_earlier=True)
"""Stands for a followed goal that has expired or been erased."""


@dataclass(frozen=True)
class GoalContext:
    """A goal as prompts see it: its text, tools, context, history and files."""

    goal: str
    toolbox: Toolbox
    """Only the tools that this goal may use."""
    context: Any = None
    strategy: Strategy = "auto"
    output_schema: dict[str, Any] | None = None
    follows: EarlierGoal | None = None
    effects: Sequence[SideEffect] = ()
    """The unsafe calls that this goal has made so far, and those that a person rejected."""
    recall: Callable[[], Sequence[Experience]] = tuple
    """The tenant's closest experience. Only a prompt that plans asks for it, since looking has a cost."""
    files: Sequence[GoalFile] = ()
    instructions: str | None = None
    """The goal's and the planner role's. No prompt is built with them: they are added as it is sent."""
    messages: Callable[[], Sequence[str]] = tuple
    """The messages that were sent to the goal. They too are added to a prompt as it is sent."""
    record_doubts: Callable[[Sequence[Doubt]], None] = lambda _: None
    """Puts doubts, with their outcomes, in the goal's record."""
    untrusted_input: str | None = None

    @property
    def given_text(self) -> str:
        """All that came with this goal."""
        return as_text([self.goal, self.context, self.instructions, *filter(None, [self.untrusted_input])])

    @property
    def topic(self) -> str:
        """The text by which tools are picked. A follow-up may say no more than "Yes, do that"."""
        earlier = (self.follows, *self.follows.before[::-1][:2]) if self.follows else ()
        said = (as_text(part)[:500] for goal in earlier for part in (goal.goal, goal.answer) if part)
        return "\n".join([self.goal, *filter(None, [(self.untrusted_input or "")[:2000]]), *said])


@dataclass(frozen=True)
class StepInputs:
    """How some steps ended: the results of those that completed and the errors of those that failed."""

    results: Mapping[str, Any] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)
    tasks: Mapping[str, str] = field(default_factory=dict)
    """What each was for: its task, or its tool and arguments."""
    lists: Mapping[str, list[Any]] = field(default_factory=dict)
    """The items of those that went over a written list."""
    skipped: Sequence[str] = ()
    """Those that a false condition ruled out. Each has the result null."""
    earlier: Mapping[str, Any] = field(default_factory=dict)
    """The short results of the steps before those, oldest first."""
    others: Sequence[str] = ()
    """What the rest of the plan is for."""

    @property
    def shown(self) -> Mapping[str, Any]:
        """The results as a model sees them: those of a written list stand beside their items."""
        return _Paired(self) if self.lists else self.results


class _Paired(Mapping[str, Any]):
    def __init__(self, inputs: StepInputs) -> None:
        self._results, self._lists = inputs.results, inputs.lists

    def __getitem__(self, step: str) -> Any:
        result, items = self._results[step], self._lists.get(step)
        if items and isinstance(result, list) and len(result) == len(items):
            return [{"item": item, "result": part} for item, part in zip(items, result, strict=True)]
        return result

    def __contains__(self, step: object) -> bool:
        return step in self._results

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)


@dataclass(frozen=True)
class Progress:
    """How many of a plan's steps have completed."""

    completed: int
    total: int
