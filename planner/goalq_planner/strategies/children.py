"""Builds child steps. Each inherits its parent's limits, so that no strategy can escape them."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

from goalq.plan import Step, StoredStep, ToolAccess
from goalq_planner.strategies.base import Expansion, StrategyContext

S = TypeVar("S", bound=Step)


def as_child(child: StoredStep, parent: StoredStep) -> StoredStep:
    """Return the step as a child of `parent`, with the stricter of their limits."""
    timeouts = filter(None, (child.timeout_seconds, parent.timeout_seconds))
    access = min(child.tool_access, parent.tool_access, key=get_args(ToolAccess).index)
    inherited = {
        "parent": parent.id,
        "agent": parent.agent or child.agent,
        "queue": parent.queue if parent.agent else child.queue,
        "guarded": sorted({*parent.guarded, *child.guarded}),
        "tool_access": access,
        "tools": _common_tools(child, parent),
        # Work that may be thrown away cannot ask for the plan to be revised.
        "assumes": child.assumes or (parent.assumes if child.task and access == "all" else None),
        "repairs": max(child.repairs, parent.repairs, key=len),
        "timeout_seconds": min(timeouts, default=None),
        "retries": child.retries if parent.retries is None else parent.retries,
        "strategy_options": parent.strategy_options,
        "level": max(child.level, parent.level),
    }
    return child.model_copy(update=inherited)


def _common_tools(child: Step, parent: Step) -> list[str] | None:
    if child.tools is None:
        return parent.tools if child.is_open_ended and child.code is None else None
    return [name for name in child.tools if parent.tools is None or name in parent.tools]


def on_task(turn: StrategyContext, child_id: str, after: Sequence[str] = (), **fields: Any) -> StoredStep:
    """Return a child with the step's own task and inputs, which also sees the results of `after`."""
    step = turn.original
    shared = {"task", "soft_depends_on", "expected_output", "output_schema", "author", "bound"}
    own = {name: getattr(step, name) for name in shared}
    return StoredStep(**{**own, "id": child_id, "depends_on": [*step.depends_on, *after], **fields})


def expand_into(
    turn: StrategyContext,
    children: Sequence[StoredStep],
    state: dict[str, Any],
    *,
    also: Sequence[str] = (),
    version: int | None = None,
) -> Expansion:
    """Return the expansion that adds `children`. The next turn also sees the earlier children in `also`."""
    return Expansion(with_parent(turn.original, children, state, also), version)


def with_parent(
    original: StoredStep, children: Sequence[StoredStep], state: dict[str, Any], also: Sequence[str] = ()
) -> list[StoredStep]:
    """Return the children, and then their parent rewritten to wait for them."""
    awaited = [*original.depends_on, *also, *(child.id for child in children)]
    update = {"depends_on": awaited, "state": state, "original": original}
    steps = [*(as_child(child, original) for child in children), original.model_copy(update=update)]
    if original.optional or original.fallback:
        *children, parent = contained(steps)
        steps = [*children, parent.model_copy(update={"optional": original.optional})]
    return steps


def contained(steps: Sequence[StoredStep]) -> list[StoredStep]:
    """Return the steps so that a failure among them passes to their dependants, and costs no replan."""
    essential = {step.id for step in steps if not step.optional}

    def contain(step: StoredStep) -> StoredStep:
        vital = [*step.vital, *(name for name in step.required if name in essential)]
        return step.model_copy(update={"optional": True, "vital": vital})

    return [contain(step) for step in steps]


def without(step: S, ids: set[str]) -> S:
    """Return the step without its dependencies on `ids`."""
    if ids.isdisjoint(step.dependencies):
        return step
    lists = ("depends_on", "soft_depends_on")
    return step.model_copy(update={key: [n for n in getattr(step, key) if n not in ids] for key in lists})
