"""What a plan allowed before it was repaired: which calls, and behind which conditions and waits.

The store keeps each step that a repair replaces or removes, so the plan as it was written is always known.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from goalq.plan.models import Mark, Step, StoredStep
from goalq.plan.references import ITEM, is_literal, referenced
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import dumps

Steps = Mapping[str, StoredStep]

_WAIT_TOOLS = {"sleep", "wait_for"}


@dataclass(frozen=True)
class Attempt:
    """A write that a step is about to make, with what its worker knows of tools and agents."""

    step: StoredStep
    tool: str
    has_args: Callable[[dict[str, Any]], bool]
    """Whether its arguments are these, as the tool reads them."""
    is_write: Callable[[str], bool]
    agent_tools: Mapping[str, Collection[str] | None]


class _Tie(IntEnum):
    """How firmly a step is held back by one of its ancestors."""

    NONE = -1
    ENDS = 0
    COMPLETES = 1
    DECIDES = 2
    """It must complete, and the step is skipped along with it."""


class Authority:
    """Compares a repaired plan with the plan as it was written."""

    def __init__(self, state: PlanState, *, by_person: bool = False) -> None:
        self._state, self._repaired = state, set(state.repaired)
        self.by_person = by_person
        """Whether a person wrote, approved or edited the plan."""
        kept = {name: step for name, step in state.live_steps().items() if name not in self._repaired}
        self.written = kept | state.replaced
        failed = {name for name, status in state.statuses.items() if status == "failed"}
        self._given_up = [step for name, step in self.written.items() if name in failed or name not in kept]

    def needs_approval(self, step: StoredStep, tool: str | None, *, writes: bool = True) -> bool:
        """Whether a repair's call of `tool` stands in for one that needed approval. None is any tool."""
        if step.id not in self._repaired:
            return False
        for old in self.written.values():
            guarded = [*old.guarded, *([old.tool] if old.approval and old.tool else [])]
            if tool in guarded or (guarded and tool is None):
                return True
        return writes and any(old.approval and not old.tool for old in self._given_up)

    def excess(self, attempt: Attempt) -> str | None:
        """Return how a write goes beyond the plan, or None if it does not."""
        step, tool = attempt.step, attempt.tool
        if step.id not in self._repaired:
            return self._lost_guard(step, attempt) if self.by_person else None
        if not self.by_person:
            callers = [old.id for old in self.written.values() if _may_call(old, attempt)]
            if callers and set(callers) <= set(self._state.not_taken):
                return f"The plan's condition ruled out step {callers[0]!r}, which would have called {tool}."
            return None
        # A task that may call anything lends no repair a tool that the plan has put in a place of its own.
        placed = any(_names(old, tool) for old in self.written.values())
        grants = [
            old for old in self._given_up if _names(old, tool) or not placed if _may_call(old, attempt)
        ] + [old for old in self._enclosing_tasks(step) if _may_call(old, attempt)]
        if not grants:
            return f"A repair calls {tool}, which the steps that it replaces could not."
        same = [old for old in grants if not old.tool or self._same_args(old, attempt)]
        if not same:
            return f"A repair changed the arguments of step {grants[0].id!r}, from {dumps(grants[0].args)}."
        lost = [self._lost_guard(old, attempt) for old in same]
        return lost[0] if all(lost) else None

    def _enclosing_tasks(self, step: StoredStep) -> Iterator[StoredStep]:
        """The unrepaired tasks whose children a repair has rewritten."""
        for outer in _lineage(step, self._state.steps):
            if outer.task and outer.id not in self._repaired:
                yield outer

    def _same_args(self, old: StoredStep, attempt: Attempt) -> bool:
        step = attempt.step
        if is_literal(old.args):
            return attempt.has_args(old.args)
        if (step.tool, step.args) != (old.tool, old.args):
            return False
        if old.for_each is None:
            return step.bound.get(ITEM) == old.bound.get(ITEM)
        listed = isinstance(old.for_each, list) and step.bound.get(ITEM) in old.for_each
        return listed or any(outer.for_each == old.for_each for outer in _lineage(step, self._state.steps))

    def _lost_guard(self, old: StoredStep, attempt: Attempt) -> str | None:
        """Describe a condition, wait, approval, check or write that came before `old`, and no longer does."""
        now = self._state.steps
        standing: dict[Hashable, _Tie] = {("when", s.when): _Tie.DECIDES for s in _lineage(attempt.step, now)}
        for name, tie in _ancestors(attempt.step, now).items():
            for fact in _facts(now[name]):
                standing[fact] = max(tie, standing.get(fact, tie))
        for fact, tie, what in self._guards(old, attempt):
            if standing.get(fact, _Tie.NONE) < tie:
                return f"The plan calls {attempt.tool} only {what}, and a repair has changed that."
        return None

    def _guards(self, old: StoredStep, attempt: Attempt) -> Iterator[tuple[Hashable, _Tie, str]]:
        steps, ancestors = self.written, _ancestors(old, self.written)
        gating = [*_lineage(old, steps), *(steps[n] for n, tie in ancestors.items() if tie is _Tie.DECIDES)]
        read: list[str] = []
        for step in (step for step in gating if step.when):
            yield ("when", step.when), _Tie.DECIDES, f"when `{step.when}`"
            read += referenced(Step(id="condition", when=step.when), steps)
        for name, tie in ancestors.items():
            read += referenced(steps[name], steps) if steps[name].tool in _WAIT_TOOLS else ()
            for fact in self._guards_in(steps[name], tie, attempt):
                yield fact, tie, f"after step {name!r}"
        # A condition or a wait is no stronger than the results that it reads.
        for name in read:
            if name in ancestors:
                yield ("step", name, _work(steps[name])), ancestors[name], f"on the result of step {name!r}"
                read += [source for source in referenced(steps[name], steps) if source not in read]

    def _guards_in(self, step: StoredStep, tie: _Tie, attempt: Attempt) -> Iterator[Hashable]:
        if step.tool == "wait_for" and tie >= _Tie.COMPLETES:  # With another timeout it is the same wait.
            yield "signal", dumps(step.args.get("signal")), step.when
        elif step.tool in _WAIT_TOOLS or step.template or step.id in self._state.signalled:
            yield "work", _work(step)
        yield from (("tool", tool) for tool in _tools(step) if tool in _WAIT_TOOLS or attempt.is_write(tool))
        if step.approval:
            yield "approval", step.tool or _work(step)
        if step.verify:
            yield "verify", step.verify


def _tools(step: Step) -> list[str]:
    return [step.tool] if step.tool else step.tools or []


def _names(step: Step, tool: str) -> bool:
    return tool in _tools(step)


def _may_call(step: StoredStep, attempt: Attempt) -> bool:
    if not step.task:
        return step.tool == attempt.tool
    limits = (step.tools, attempt.agent_tools.get(step.agent, ()) if step.agent else None)
    return step.tool_access == "all" and all(tools is None or attempt.tool in tools for tools in limits)


def _work(step: Step) -> str:
    return dumps(step.written(Mark.WORK), sort_keys=True)


def _facts(step: StoredStep) -> Iterator[Hashable]:
    """Yield each guard that a step can stand for."""
    work = _work(step)
    yield from (("work", work), ("step", step.id, work), ("when", step.when), ("verify", step.verify))
    yield from (("tool", tool) for tool in _tools(step))
    if step.approval:
        yield "approval", step.tool or work
    if step.tool == "wait_for":
        yield "signal", dumps(step.args.get("signal")), step.when


def _lineage(step: StoredStep, steps: Steps) -> Iterator[StoredStep]:
    """Yield the step, its parent, and so on, each as it was before it had children."""
    yield step.original or step
    if step.parent and step.parent in steps:
        yield from _lineage(steps[step.parent], steps)


def _ancestors(step: StoredStep, steps: Steps) -> dict[str, _Tie]:
    """Return the steps that come before this one. Of children, only a template's count."""
    found: dict[str, _Tie] = {}
    pending = [(outer, _Tie.DECIDES) for outer in _lineage(step, steps)]
    while pending:
        later, tie = pending.pop()
        for name in filter(steps.__contains__, later.dependencies):
            needed = steps[name]
            if name in later.soft_depends_on or (needed.optional and name not in later.vital):
                firmness = _Tie.ENDS
            else:
                firmness = max(tie, _Tie.COMPLETES)
            if firmness > found.get(name, _Tie.NONE):
                found[name] = firmness
                pending.append((needed if needed.template else needed.original or needed, firmness))
    return found
