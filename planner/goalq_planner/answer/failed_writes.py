"""Finds the writes that failed, were rejected or were dropped from the plan, and were not made good."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache

from goalq.goal import SideEffect
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import as_text, dumps
from goalq_planner.answer.repairs import Repairs
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.truncate import label


def went_wrong(write: SideEffect) -> bool:
    """Whether an entry of the ledger is a write that is not known to stand."""
    return write.effect != "read" and (write.outcome != "returned" or write.undone)


def describe(write: SideEffect) -> str:
    """Name a write that went wrong, with its step and the cause."""
    cause = "It was undone." if write.undone else write.error or f"Its outcome is {write.outcome}."
    return f"{write.tool}({label(dumps(write.args), 200)}) in step {write.step!r} failed: {label(cause, 300)}"


def failed_writes(
    ledger: Sequence[SideEffect],
    state: PlanState,
    repairs: Repairs,
    goal_context: GoalContext,
    seen: Callable[[str], list[object]],
) -> list[SideEffect]:
    """Return the writes that went wrong and that no later one made good, oldest first.

    `seen` gives the data that a step had before it.
    """
    writes = [*_never_called(ledger, state, repairs, goal_context), *ledger]
    return _Matching(writes, state, repairs, goal_context.goal, seen).unmatched()


def _never_called(
    ledger: Sequence[SideEffect], state: PlanState, repairs: Repairs, goal_context: GoalContext
) -> Iterator[SideEffect]:
    called = {write.step for write in ledger}
    for step in (state.steps[name] for name in repairs.lost if name not in called):
        tool = goal_context.toolbox.tools.get(step.tool or "")
        if tool and tool.effect != "read" and not repairs.has_children(step.id):
            error = state.errors.get(step.id, "A repair removed the step before it ran.")
            yield SideEffect(tool=tool.name, args=step.args, step=step.id, outcome="refused", error=error)


class _Matching:
    """Pairs failures with the later successes that make them good. Writes are known by their places."""

    def __init__(
        self,
        writes: Sequence[SideEffect],
        state: PlanState,
        repairs: Repairs,
        goal: str,
        seen: Callable[[str], list[object]],
    ) -> None:
        self._writes, self._state, self._repairs, self._goal = writes, state, repairs, goal
        self._seen = cache(lambda step: _columns(*seen(step)))
        self._by_step: dict[str, list[int]] = defaultdict(list)
        self._by_call: dict[str, list[int]] = defaultdict(list)
        for place, write in enumerate(writes):
            if write.effect != "read" and not went_wrong(write):
                self._by_step[write.step].append(place)
                self._by_call[_call(write)].append(place)
        self._stand_ins = cache(self._writes_in_place_of)
        self._lost_tools = {state.steps[name].tool for name in repairs.lost}
        self._used: dict[tuple[int, Hashable], str] = {}

    def unmatched(self) -> list[SideEffect]:
        last_tries = {(w.step, _call(w)): place for place, w in enumerate(self._writes) if went_wrong(w)}
        left = [place for place in last_tries.values() if not self._is_excused(self._writes[place])]
        # A repair is for the call that failed, before it is for the steps that waited behind that.
        left.sort(key=lambda place: (self._writes[place].started_at is None, place))
        # The closest matches go first, so that a looser one cannot take their successes.
        for candidates in (self._same_call, self._corrected_call, self._replacing_call, self._other_tool):
            left = [place for place in left if not self._takes_one(place, candidates(self._writes[place]))]
        return [self._writes[place] for place in left]

    def _is_excused(self, failure: SideEffect) -> bool:
        """A fallback is the plan's own remedy. A task that tried another step's tool left it to that step."""
        step = self._state.steps[failure.step]
        barred = step.tool_access != "all" or (step.tools is not None and failure.tool not in step.tools)
        if barred and any(w.tool == failure.tool and not went_wrong(w) for w in self._writes):
            return True
        return self._repairs.fell_back(step.id, failure.started_at)

    def _takes_one(self, place: int, candidates: Iterator[int]) -> bool:
        """One success stands for a series of tries, but not for two calls of a turn or steps of a repair."""
        failure, patch = self._writes[place], self._repairs.first_for(self._writes[place].step)
        claims: dict[Hashable, str] = {_turn(failure): _call(failure)}
        if patch is not None:
            claims[patch] = failure.step
        for success in (candidate for candidate in candidates if candidate > place):
            if all(self._used.get((success, group), own) == own for group, own in claims.items()):
                self._used |= {(success, group): own for group, own in claims.items()}
                return True
        return False

    def _same_call(self, failure: SideEffect) -> Iterator[int]:
        """A person who writes the same call in two steps means both."""
        steps, stays = self._state.steps, self._state.statuses[failure.step] != "skipped"
        for place in self._by_call[_call(failure)]:
            other = self._writes[place].step
            if other == failure.step or not (stays and steps[other].author == "person"):
                yield place

    def _corrected_call(self, failure: SideEffect) -> Iterator[int]:
        """A later call of the tool in its step, written after the error was seen and for the same thing."""
        asked = f"{self._goal}\n{self._state.steps[failure.step].task}"
        for place in self._by_step[failure.step]:
            success = self._writes[place]
            at_once = _turn(success) == _turn(failure) and success.call != failure.call
            is_later_try = success.tool == failure.tool and not at_once
            if is_later_try and not _two_things(failure, success, asked, self._seen(failure.step)):
                yield place

    def _replacing_call(self, failure: SideEffect) -> Iterator[int]:
        return (place for place in self._stand_ins(failure.step) if self._writes[place].tool == failure.tool)

    def _other_tool(self, failure: SideEffect) -> Iterator[int]:
        """A replacement may use another tool, unless that is the work of another step that was lost."""
        places = self._stand_ins(failure.step)
        return (place for place in places if self._writes[place].tool not in self._lost_tools)

    def _writes_in_place_of(self, step: str) -> list[int]:
        """An item of a `for_each` that was there before the repair did its own work."""
        steps = self._state.steps
        return [
            place
            for name in self._repairs.stand_ins(step)
            if name == step or steps[name].repairs or not steps[name].parent
            for place in self._by_step[name]
        ]


def _call(write: SideEffect) -> str:
    return dumps([write.tool, write.args], sort_keys=True)


def _turn(write: SideEffect) -> Hashable:
    """A loop names its calls `call-TURN-NUMBER`. Any other call is a turn by itself."""
    turn = (write.call or "").rpartition("-")[0]
    return write.step, turn or _call(write)


def _two_things(failure: SideEffect, success: SideEffect, asked: str, seen: Iterable[set[str]]) -> bool:
    """Whether the calls differ in two values that the goal or task names, or two items of one list."""
    old, new = (set().union(*_columns(write.args)) for write in (failure, success))
    named = {value for value in old ^ new if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", asked, re.ASCII)}
    return any(values & (old - new) and values & (new - old) for values in (named, *seen))


def _columns(*values: object) -> list[set[str]]:
    """Group the plain values inside these by their keys, so that the items of a list share their groups."""
    groups: dict[tuple[object, ...], set[str]] = defaultdict(set)
    pending: list[tuple[tuple[object, ...], object]] = [((n,), value) for n, value in enumerate(values)]
    for path, value in pending:
        if isinstance(value, dict):
            pending += (((*path, key), part) for key, part in value.items())
        elif isinstance(value, list):
            pending += ((path, part) for part in value)
        elif value:
            groups[path].add(as_text(value))
    return list(groups.values())
