"""Analyses a plan's graph: its critical path, parallelism and weak points."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from sys import float_info

from goalq.plan import Plan, Step
from goalq.plan.cycles import Edges, reverse
from goalq.plan.graph import dependency_graph, topological_order
from goalq.plan.references import with_implied
from goalq.serialization.data_model import DataModel
from goalq.serialization.json_codec import dumps
from goalq_planner.analysis.estimate import Estimate, estimate
from goalq_planner.prompting.truncate import listing

_LONG_TASK_BYTES = 1_000
_LONG_CHAIN = 8
_IDS_CHARS = 200


class PlanAnalysis(DataModel):
    """What a plan's graph shows before it runs."""

    step_count: int
    critical_path: list[str]
    """The chain with the most estimated seconds, and among those the most steps."""
    critical_path_seconds: float | None
    """None if no step has an estimate. Otherwise a step without one counts as 0."""
    total_seconds: float | None
    unestimated: list[str]
    depth: int
    """The number of steps in the longest chain."""
    width: int
    """The most steps that are equally far from the start."""
    parallelism: float
    """All the work over the critical path: in seconds if every step has an estimate, else in steps."""
    last_steps: list[str]
    feeds_nothing: list[str]
    """Last steps off the critical path: no step uses their results, which only join the answer."""
    single_points_of_failure: list[str]
    """Steps without which none of the last steps can run."""
    granularity: list[str]
    estimate: Estimate


def analyse(plan: Plan) -> PlanAnalysis:
    """Describe a plan that has passed its checks."""
    steps = {step.id: step for step in plan.steps}
    edges = inner_edges(plan)
    order = topological_order(edges)
    last_steps = [step_id for step_id, dependants in reverse(edges).items() if not dependants]
    # Through the decimal form, so that 0.1 and 0.2 make 0.3.
    seconds = {step.id: Fraction(str(step.estimated_seconds or 0)) for step in plan.steps}
    path = _critical_path(order, edges, seconds)
    span, total = sum(seconds[step_id] for step_id in path), sum(seconds.values())
    unestimated = [step.id for step in plan.steps if step.estimated_seconds is None]
    timed = len(unestimated) < len(steps)
    widths = Counter(levels(order, edges).values())
    return PlanAnalysis(
        step_count=len(steps),
        critical_path=path,
        critical_path_seconds=_as_float(span) if timed else None,
        total_seconds=_as_float(total) if timed else None,
        unestimated=unestimated,
        depth=len(widths),
        width=max(widths.values()),
        parallelism=round(float(total / span if span and not unestimated else len(steps) / len(widths)), 2),
        last_steps=last_steps,
        feeds_nothing=[step_id for step_id in last_steps if step_id != path[-1]],
        single_points_of_failure=_single_points(order, steps, last_steps),
        granularity=[*_size_notes(plan.steps, seconds), *_waste_notes(plan.steps, edges, len(widths))],
        estimate=estimate(plan, edges, last_steps),
    )


def inner_edges(plan: Plan) -> dict[str, list[str]]:
    """The dependencies between its steps. A template's steps also refer to its parameters."""
    edges = dependency_graph(plan.steps)
    return {name: [needed for needed in needs if needed in edges] for name, needs in edges.items()}


def levels(order: Sequence[str], edges: Edges) -> dict[str, int]:
    """For each step, the number of steps in the longest chain that ends with it."""
    level: dict[str, int] = {}
    for step_id in order:
        level[step_id] = 1 + max((level[needed] for needed in edges[step_id]), default=0)
    return level


def _critical_path(order: Sequence[str], edges: Edges, seconds: Mapping[str, Fraction]) -> list[str]:
    finish: dict[str, tuple[Fraction, int]] = {}
    held_by: dict[str, str] = {}
    for step_id in order:
        start, count = Fraction(0), 0
        if edges[step_id]:
            held_by[step_id] = max(edges[step_id], key=finish.__getitem__)
            start, count = finish[held_by[step_id]]
        finish[step_id] = start + seconds[step_id], count + 1
    path = [max(reversed(order), key=finish.__getitem__)]
    while path[-1] in held_by:
        path.append(held_by[path[-1]])
    return path[::-1]


def _as_float(seconds: Fraction | int) -> float:
    return float(min(seconds, Fraction(float_info.max)))


def _single_points(order: Sequence[str], steps: Mapping[str, Step], last_steps: Sequence[str]) -> list[str]:
    """Sets of steps are integers, with a bit for each."""
    stopped_by: dict[str, int] = {}
    for index, step_id in enumerate(order):
        stopped_by[step_id] = 1 << index
        for needed in with_implied(steps[step_id], steps).depends_on:
            # An optional step forgives its own failure, but not that of a step that it needs.
            stopped_by[step_id] |= stopped_by.get(needed, 0)
    common = -1
    for step_id in last_steps:
        common &= stopped_by[step_id]
    return [
        step_id
        for index, step_id in enumerate(order)
        if common >> index & 1 and not steps[step_id].optional and step_id not in last_steps
    ]


def _size_notes(steps: Sequence[Step], seconds: Mapping[str, Fraction]) -> Iterator[str]:
    whole = [step for step in steps if step.task and not step.expand and step.for_each is None]
    if long := [step.id for step in whole if len(str(step.task).encode(errors="replace")) > _LONG_TASK_BYTES]:
        yield f"A long task may be several; split it, or mark it expand: {_ids(long)}."
    if len(steps) > 2 and all(step.estimated_seconds is not None for step in steps):
        total = sum(seconds.values())
        if heavy := [step.id for step in whole if 3 * seconds[step.id] > 2 * total]:
            yield f"One step is over two thirds of the work; splitting it might help: {_ids(heavy)}."


def _waste_notes(steps: Sequence[Step], edges: Edges, depth: int) -> Iterator[str]:
    if depth == len(steps) >= _LONG_CHAIN and all(step.task for step in steps):
        yield f"All {depth} tasks run one after another; merge small ones, or drop needless dependencies."
    alike: dict[tuple[object, ...], list[str]] = {}
    for step in steps:
        if step.task:
            inputs = frozenset(edges[step.id]), dumps(step.for_each)
            alike.setdefault((step.task.strip(), step.agent, inputs), []).append(step.id)
    for ids in alike.values():
        if len(ids) > 1:
            yield f"The same task on the same inputs is paid for {len(ids):,} times: {_ids(ids)}."


def _ids(ids: Sequence[str]) -> str:
    return listing(ids, _IDS_CHARS, "steps", ", ")
