"""Compares a goal's run with what its plan expected."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from goalq.goal import Event, Goal, GoalStatus, StepReport, Usage
from goalq.plan.graph import topological_order
from goalq.plan.references import referenced
from goalq.plan.state import PlanState
from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment

_REPAIRS = ("replan", "fallback")


class StepTime(DataModel):
    """A step's estimated and actual time."""

    step: str
    estimated_seconds: float | None
    actual_seconds: float
    """From its first start to its end, with its retries, children and waits."""


class Cause(DataModel):
    """A step whose failure or request led to a replan."""

    step: str
    code: str
    """The step's error code, or `revision` if it succeeded and asked for the change."""
    reason: str


class Replan(DataModel):
    """One replan or fallback, with its causes and the steps that it changed."""

    kind: Literal["replan", "fallback"]
    at: Moment
    causes: list[Cause]
    added: list[str]
    replaced: list[str]
    removed: list[str]


class Review(DataModel):
    """A goal's run compared with its plan: times, unused results, replans and usage."""

    goal_id: str
    status: GoalStatus
    estimated_seconds: float | None
    """The critical path by the plan's estimates; None if it has none. A step without one counts as 0."""
    actual_seconds: float | None
    """From the first step's start to the last one's end."""
    total_seconds: float | None
    """From submission to the end, with queueing, planning and the answer."""
    times: list[StepTime]
    used: list[str]
    """Steps whose result a completed step read, or that make the answer."""
    unused: dict[str, str]
    """The other steps that ran to an end, each with the reason."""
    used_share: float | None
    replans: list[Replan]
    usage: Usage


def review(goal: Goal, state: PlanState, events: Sequence[Event], requests: Mapping[str, str]) -> Review:
    """Build a goal's review.

    `requests` holds the reason of each step that asked for the plan to be revised.
    """
    spans = {s.id: (s.started_at, s.finished_at) for s in goal.steps if s.started_at and s.finished_at}
    starts, ends = ([span[side] for span in spans.values()] for side in (0, 1))
    read = _read(goal, state)
    ran = [step for step in goal.steps if step.id in spans]
    used = [step.id for step in ran if step.status == "completed" and step.id in read]
    return Review(
        goal_id=goal.id,
        status=goal.status,
        estimated_seconds=_estimated(state),
        actual_seconds=(max(ends) - min(starts)).total_seconds() if spans else None,
        total_seconds=(goal.finished_at - goal.created_at).total_seconds() if goal.finished_at else None,
        times=[_time(step, spans[step.id][1], spans[step.id][0]) for step in ran],
        used=used,
        unused={s.id: _why_unused(s) for s in ran if s.status != "completed" or s.id not in read},
        used_share=round(len(used) / len(ran), 3) if ran else None,
        replans=list(replans(events, state, requests)),
        usage=goal.usage,
    )


def _time(step: StepReport, end: Moment, start: Moment) -> StepTime:
    seconds = (end - start).total_seconds()
    return StepTime(step=step.id, estimated_seconds=step.estimated_seconds, actual_seconds=seconds)


def _estimated(state: PlanState) -> float | None:
    """Child steps are left out, since their parent's estimate covers them."""
    steps = {n: s for n, s in state.steps.items() if s.parent is None and state.statuses[n] != "skipped"}
    if all(step.estimated_seconds is None for step in steps.values()):
        return None
    finish: dict[str, float] = {}
    for name in topological_order({name: step.dependencies for name, step in steps.items()}):
        start = max((finish.get(needed, 0) for needed in steps[name].dependencies), default=0)
        finish[name] = start + (steps[name].estimated_seconds or 0)
    return round(max(finish.values()), 6)


def _read(goal: Goal, state: PlanState) -> set[str]:
    """A task sees all that it depends on, a tool step only what it refers to, and a parent its children."""
    done = {name: step for name, step in state.steps.items() if state.statuses[name] == "completed"}
    read = {name for name, step in done.items() if step.parent in done}
    for step in done.values():
        read.update(step.dependencies if step.task else referenced(step, state.steps))
    if goal.status == "completed":
        needed = {name for step in done.values() for name in step.dependencies}
        read.update(name for name, step in done.items() if name not in needed and step.parent is None)
    return read


def _why_unused(step: StepReport) -> str:
    if step.skipped_by:
        return "not taken: its condition was false"
    return "no completed step read its result" if step.status == "completed" else "it failed"


def replans(events: Sequence[Event], state: PlanState, requests: Mapping[str, str]) -> Iterator[Replan]:
    """Yield each replan and fallback in a goal's events, with its causes."""
    causes: dict[str, Cause] = {}
    for event in events:
        name, data = event.step or "", event.data
        if event.type == "step.failed":
            causes[name] = Cause(step=name, code=data["error_code"], reason=data["error"])
        elif event.type == "step.completed" and name in requests:
            causes[name] = Cause(step=name, code="revision", reason=requests[name])
        elif event.type == "plan.changed":
            lists = {key: data.get(key) or [] for key in ("added", "replaced", "removed")}
            touched = {*lists["replaced"], *lists["removed"]}
            # A replan also deals with what it works around, but not with the failures that a plan allows.
            met = [
                causes.pop(name)
                for name, cause in list(causes.items())
                if name in touched or (data["cause"] == "replan" and _calls_for_replan(cause, state))
            ]
            if data["cause"] in _REPAIRS:
                yield Replan(kind=data["cause"], at=event.at, causes=met, **lists)


def _calls_for_replan(cause: Cause, state: PlanState) -> bool:
    return cause.code == "revision" or not state.steps[cause.step].optional
