"""Checks a plan against a goal's record: would it have made the calls that the goal made?"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from goalq.errors import JobFailed
from goalq.goal import GoalSummary, SideEffect, StepReport, Usage
from goalq.goal.expect import RecordedCall
from goalq.goal.spec import GoalSpec
from goalq.plan import Step
from goalq.plan.conditions import Condition, applies_to_items
from goalq.plan.graph import dependency_graph, topological_order
from goalq.plan.references import ITEM, resolve, resolve_text
from goalq.serialization.json_codec import as_text

T = TypeVar("T")


@dataclass(frozen=True)
class Record:
    """What a goal did."""

    steps: Sequence[StepReport] = ()
    calls: Sequence[tuple[str, RecordedCall]] = ()
    """Each after the id of its step."""
    effects: Sequence[SideEffect] = ()


@dataclass(frozen=True)
class PlannedGoal:
    """A goal that went to the planner. It has no steps if the planner or a person refused it."""

    summary: GoalSummary
    spec: GoalSpec
    steps: list[Step]
    planning: Usage
    record: Callable[[], Record] = field(repr=False)


def reproduces(steps: Sequence[Step], record: Record) -> bool:
    """Whether the steps, given the recorded results, make only recorded calls, and all the writes."""
    if not record.steps or any(effect.outcome == "rejected" for effect in record.effects):
        return False
    run, by_id, graph = _Run(record), {step.id: step for step in steps}, dependency_graph(steps)
    skipped: set[str] = set()
    try:
        for step in (by_id[name] for name in topological_order(graph)):
            ruled_out = skipped.intersection(graph[step.id]).difference(step.soft_depends_on)
            if ruled_out or not (applies_to_items(step) or _holds(step, run.results)):
                skipped.add(step.id)
            run.results[step.id] = None if step.id in skipped else run.result_of(step)
    except (JobFailed, LookupError):
        return False
    return not run.writes


def _holds(step: Step, values: dict[str, Any]) -> bool:
    return step.when is None or Condition(step.when).holds(values)


class _Run:
    """Uses up a record. Raises LookupError for work that the record does not have."""

    def __init__(self, record: Record) -> None:
        self.results: dict[str, Any] = {}
        self.writes = [effect for effect in record.effects if not effect.failed]
        self._calls = [(step, call) for step, call in record.calls if call.error is None]
        self._steps = [step for step in record.steps if step.status == "completed"]
        self._recorded = {step.id: step.result for step in record.steps}
        self._written = {(step.id, step.tool): step.args for step in record.steps}

    def result_of(self, step: Step) -> Any:
        if step.tool is None:
            return self._same_work(step)
        if step.for_each is None:
            return self._call(step.tool, resolve(step.args, self.results))
        items = resolve(step.for_each, self.results)
        if not isinstance(items, list):
            raise LookupError(step.id)
        each = (self.results | {ITEM: item} for item in items)
        return [self._call(step.tool, resolve(step.args, values)) for values in each if _holds(step, values)]

    def _call(self, tool: str, args: dict[str, Any]) -> Any:
        def is_it(step: str, call: RecordedCall | SideEffect) -> bool:
            given = _without_defaults(call.args, self._written.get((step, tool)))
            return call.tool == tool and _loosely(args) in (_loosely(call.args), _loosely(given))

        if written := next((write for write in self.writes if is_it(write.step, write)), None):
            self.writes.remove(written)
        found = _first(each for each in self._calls if is_it(*each))
        self._calls.remove(found)
        return found[1].result

    def _same_work(self, step: Step) -> Any:
        """A task or code is not run. It must be one that the goal had, with the same inputs."""
        wanted = _work(step, self.results)
        done = _first(each for each in self._steps if each.kind == step.kind and self._had(each) == wanted)
        self.writes = [write for write in self.writes if not f"{write.step}:".startswith(f"{done.id}:")]
        return done.result

    def _had(self, step: Step) -> Any:
        try:
            return _work(step, self._recorded)
        except JobFailed:
            return None


def _first(found: Iterable[T]) -> T:
    for each in found:
        return each
    raise LookupError


def _work(step: Step, results: dict[str, Any]) -> Any:
    if step.for_each is not None:
        return step.action, step.args, resolve(step.for_each, results)
    return (
        step.code,
        step.template,
        resolve_text(step.task or "", results),
        _loosely(resolve(step.args, results)),
    )


def _without_defaults(value: Any, written: Any) -> Any:
    """A call is recorded with its tool's defaults, which are the keys that its step did not write."""
    if isinstance(value, dict) and isinstance(written, dict):
        return {key: _without_defaults(part, written[key]) for key, part in value.items() if key in written}
    if isinstance(value, list) and isinstance(written, list) and len(value) == len(written):
        return list(map(_without_defaults, value, written))
    return value


def _loosely(value: Any) -> Any:
    """A call is recorded as its tool read it, so 5 may have become 5.0 or "5"."""
    if isinstance(value, dict):
        return {key: _loosely(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_loosely, value))
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)
