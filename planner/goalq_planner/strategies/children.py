"""Making parts. Each keeps the limits of its whole, so no strategy is a way round them."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

from goalq.plan import Step, StoredStep, ToolAccess
from goalq_planner.strategies.base import Expansion, StrategyContext, dependencies_of

S = TypeVar("S", bound=Step)


def as_child(part: StoredStep, whole: StoredStep) -> StoredStep:
    timeouts = filter(None, (part.timeout_seconds, whole.timeout_seconds))
    access = min(part.tool_access, whole.tool_access, key=get_args(ToolAccess).index)
    inherited = {
        "parent": whole.id,
        "agent": whole.agent or part.agent,
        "queue": whole.queue if whole.agent else part.queue,
        "guarded": sorted({*whole.guarded, *part.guarded}),
        "tool_access": access,
        "tools": _common_tools(part, whole) if part.task else None,
        # Work that may be thrown away cannot ask for the plan to be revised.
        "assumes": part.assumes or (whole.assumes if part.task and access == "all" else None),
        "repairs": max(part.repairs, whole.repairs, key=len),
        "timeout_seconds": min(timeouts, default=None),
        "retries": part.retries if whole.retries is None else whole.retries,
        "strategy_options": whole.strategy_options,
        "level": max(part.level, whole.level),
    }
    return part.model_copy(update=inherited)


def _common_tools(part: Step, whole: Step) -> list[str] | None:
    if part.tools is None or whole.tools is None:
        return whole.tools if part.tools is None else part.tools
    return [name for name in part.tools if name in whole.tools]


def on_task(turn: StrategyContext, part_id: str, after: Sequence[str] = (), **fields: Any) -> StoredStep:
    """A part that works on the step's own task and sees what the step sees, and the results of `after`."""
    step = turn.original
    shared = {"task", "soft_depends_on", "expected_output", "output_schema", "author", "bound"}
    own = {name: getattr(step, name) for name in shared}
    return StoredStep(**{**own, "id": part_id, "depends_on": [*step.depends_on, *after], **fields})


def expand_into(
    turn: StrategyContext,
    parts: Sequence[StoredStep],
    state: dict[str, Any],
    *,
    also: Sequence[str] = (),
    version: int | None = None,
) -> Expansion:
    """The round of `parts`. `also` are earlier parts that the next turn looks at too."""
    return Expansion(with_parent(turn.original, parts, state, also), version)


def with_parent(
    original: StoredStep, parts: Sequence[StoredStep], state: dict[str, Any], also: Sequence[str] = ()
) -> list[StoredStep]:
    """The parts, and then their step rewritten to wait for them."""
    awaited = [*original.depends_on, *also, *(part.id for part in parts)]
    update = {"depends_on": awaited, "state": state, "original": original}
    steps = [*(as_child(part, original) for part in parts), original.model_copy(update=update)]
    if original.optional or original.fallback:
        *children, whole = contained(steps)
        steps = [*children, whole.model_copy(update={"optional": original.optional})]
    return steps


def contained(steps: Sequence[StoredStep]) -> list[StoredStep]:
    """Return the steps so that a failure among them passes to their dependants, and costs no replan."""
    essential = {step.id for step in steps if not step.optional}

    def contain(step: StoredStep) -> StoredStep:
        vital = [*step.vital, *(name for name in step.depends_on if name in essential)]
        return step.model_copy(update={"optional": True, "vital": vital})

    return [contain(step) for step in steps]


def without(step: S, ids: set[str]) -> S:
    """The step, no longer waiting for `ids`."""
    if ids.isdisjoint(dependencies_of(step)):
        return step
    lists = ("depends_on", "soft_depends_on")
    return step.model_copy(update={key: [n for n in getattr(step, key) if n not in ids] for key in lists})
