"""What the patches that followed failures took out of a plan, and what they put in its place."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from goalq.goal import Event
from goalq.plan.state import PlanState


@dataclass(frozen=True)
class _Patch:
    cause: str
    at: datetime
    failed: set[str]
    added: list[str]
    replaced: set[str]
    removed: set[str]


class Repairs:
    """A goal's patches for failed steps, read from its events."""

    def __init__(self, events: Iterable[Event], state: PlanState) -> None:
        self._state, self._patches = state, list(_patches(events))
        self._children: dict[str | None, list[str]] = defaultdict(list)
        for step in state.steps.values():
            self._children[step.parent].append(step.id)
        # What a person took out of the plan is no longer wanted.
        removed = {name for patch in self._patches if patch.cause != "edit" for name in patch.removed}
        removed -= state.live_steps().keys()
        self.lost = [
            name
            for name, step in state.steps.items()
            if state.statuses[name] == "failed"
            # A step that was removed before its condition was decided may not have been needed.
            or (name in removed and (name in state.errors or not step.when))
        ]
        """The steps that failed, and those that a repair removed."""

    def first_for(self, step: str) -> int | None:
        """Return the number of the first patch that dealt with the step or its parent, or removed it."""
        line = self._with_parents(step)
        found = (n for n, patch in enumerate(self._patches) if line & patch.failed or line & patch.removed)
        return next(found, None)

    def stand_ins(self, step: str) -> list[str]:
        """Return the steps that patches wrote in the step's place, with their children."""
        first, line = self.first_for(step), self._with_parents(step)
        if first is None:
            return []
        found = [name for patch in self._patches[first:] for name in (*patch.added, *line & patch.replaced)]
        for name in found:
            found += self._children[name]
        return [name for name in dict.fromkeys(found) if name in self._state.steps]

    def fell_back(self, step: str, since: datetime | None) -> bool:
        """Whether the step's own fallback, or its parent's, took its place after that time and completed."""
        line = self._with_parents(step)
        return any(
            self._state.statuses[name] == "completed"
            for patch in self._patches
            if patch.cause == "fallback" and patch.at >= (since or patch.at)
            for name in line & patch.replaced
        )

    def has_children(self, step: str) -> bool:
        """Whether the step's work was split into other steps."""
        return bool(self._children[step])

    def _with_parents(self, step: str | None) -> set[str]:
        line = set()
        while step in self._state.steps:
            line.add(step)
            step = self._state.steps[step].parent
        return line


def _patches(events: Iterable[Event]) -> Iterator[_Patch]:
    failing: set[str | None] = set()
    for event in events:
        if event.type == "step.failed":
            failing.add(event.step)
        elif event.type == "plan.changed":
            added, replaced, removed, dealt_with = (
                event.data.get(name) or [] for name in ("added", "replaced", "removed", "dealt_with")
            )
            failed = {name for name in (*replaced, *removed, *dealt_with) if name in failing}
            failing -= failed
            if failed and event.data["cause"] in ("replan", "fallback", "edit"):
                yield _Patch(event.data["cause"], event.at, failed, added, set(replaced), set(removed))
