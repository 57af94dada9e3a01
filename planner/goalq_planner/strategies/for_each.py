"""`for_each`: one child for each list item. No model retypes an item, and none is read as a reference."""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from goalq import limits
from goalq.errors import JobFailed, LimitExceeded
from goalq.plan import Step, StoredStep
from goalq.plan.conditions import applies_to_items
from goalq.plan.references import ITEM, is_literal, paths_into, referenced, resolve
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import as_text, dumps
from goalq.validation import describe_value
from goalq_planner.parsing.extract_json import json_value
from goalq_planner.prompting.truncate import label, listing
from goalq_planner.strategies.base import Expansion, StrategyContext, child_ids, named_values
from goalq_planner.strategies.children import expand_into, with_parent, without

REPAIRS = "repairs"
"""In a step's state: the `for_each` step whose place it takes, and whose finished items it keeps."""

# For all the copies of one value that a step's items get.
_COPIED_CHARACTERS = 5_000_000
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


def for_each(turn: StrategyContext) -> Any:
    """Add a child for each item, and return their results in order once they have ended."""
    return _fan_out(turn) if turn.is_first else _gather(turn)


def fanned_out(step: StoredStep, taken: Collection[str]) -> list[StoredStep] | None:
    """Return the steps that the first turn would add, if the list is literal and nothing comes before it."""
    items = None if step.dependencies or step.when else step.for_each
    if not (isinstance(items, list) and is_literal(items) and (step.min_success or 0) <= len(items)):
        return None
    ids = child_ids(step.id, [str(index) for index in range(len(items))])
    if any(name in taken for name in ids):
        return None
    return with_parent(step, _children(step, ids, items, {}), {"items": ids})


def _children(
    step: StoredStep, ids: Sequence[str], items: Sequence[Any], shared: dict[str, Any]
) -> list[StoredStep]:
    model = _item_step(step, shared)
    return [
        model.model_copy(update={"id": name, "bound": shared | {ITEM: item}})
        for name, item in zip(ids, items, strict=True)
    ]


def _fan_out(turn: StrategyContext) -> Expansion | list[Any]:
    items = _items(turn)
    if not items:
        return []
    repaired = turn.step.state.get(REPAIRS)
    state = turn.plan.state() if repaired or turn.plan.failed_before() else None
    earlier = _earlier_children(state, {turn.step.id, repaired or ""}) if state else []
    ids = _ids(turn, items, earlier)
    done = {child.id for child in earlier if state and state.statuses[child.id] != "failed"}
    # A redo starts from this step, and must run every item.
    step = without(turn.step, {child.id for child in earlier}).model_copy(update={"state": {}})
    children = [
        child for child in _children(step, ids, items, _shared(turn, len(items))) if child.id not in done
    ]
    kept = [name for name in ids if name in done]
    version = state.version if state and earlier else None
    return expand_into(replace(turn, step=step), children, {"items": ids}, also=kept, version=version)


def _items(turn: StrategyContext) -> list[Any]:
    step = turn.step
    value = resolve(step.for_each, named_values(step, turn.inputs))
    no_source = value is None and not _sources(step).isdisjoint([*turn.inputs.errors, *turn.inputs.skipped])
    items = [] if no_source else _as_list(value)
    if not isinstance(items, list):
        raise JobFailed(
            "not_a_list", f"for_each needs a list, but {step.for_each} is {describe_value(value)}."
        )
    if None in items:
        gaps = _gaps(turn, items)
        items = [item for index, item in enumerate(items) if index not in gaps]
    size = f"The for_each list {label(as_text(step.for_each), 200)} has {len(items):,} items"
    if len(items) >= limits.STEPS:
        raise LimitExceeded(f"{size}, each of them a step; the limit is {limits.STEPS:,} steps.")
    if len(items) < (step.min_success or 0):
        raise JobFailed("too_few_items", f"{size}, fewer than the min_success of {step.min_success}.")
    return items


def _gaps(turn: StrategyContext, items: list[Any]) -> set[int]:
    """Return the places of the nulls that stand for steps or items that were ruled out, or failed."""
    written, absent = turn.step.for_each, {*turn.inputs.errors, *turn.inputs.skipped}
    if isinstance(written, list):
        sources = (_sources(turn.step.model_copy(update={"for_each": [entry]})) for entry in written)
        return {index for index, names in enumerate(sources) if items[index] is None and names & absent}
    # The list may have come through other steps, such as a template's, so its maker is found by its result.
    state = turn.plan.state()
    makers = {
        name: step.state["items"]
        for name, step in state.steps.items()
        if step.for_each is not None and len(step.state.get("items", ())) == len(items)
    }
    return {
        index
        for name, result in turn.plan.results(list(makers)).items()
        if result == items
        for index, child in enumerate(makers[name])
        if state.statuses[child] != "completed"
    }


def _shared(turn: StrategyContext, count: int) -> dict[str, Any]:
    """Return the small values that the items use from the list's source, so that none reads all of it."""
    step, shared = turn.step, {}
    for name in paths_into(step, _sources(step) - {ITEM}, {*step.dependencies, *step.bound}):
        with suppress(JobFailed):  # It fails each item, as any bad reference does.
            value = resolve(f"${{{name}}}", named_values(step, turn.inputs))
            if len(dumps(value)) * count <= _COPIED_CHARACTERS:
                shared[name] = value
    return shared


def _as_list(value: Any) -> Any:
    """Parse a task's text as JSON, bare or fenced. Brackets in prose are ignored: "[1]" may be a footnote."""
    if isinstance(value, str):
        for text in (value, *reversed(_FENCED.findall(value))):
            with suppress(ValueError):
                return json_value(text.strip())
    return value


def _sources(step: StoredStep) -> set[str]:
    return set(referenced(Step(id="source", for_each=step.for_each), set(step.dependencies)))


def _item_step(step: StoredStep, shared: Collection[str]) -> StoredStep:
    """Return the step that each item copies. Its parent judges its failure.

    It sees the whole list only if it refers to it.
    """
    single = step.model_copy(update={"for_each": None, "min_success": None, "optional": True, "vital": []})
    single.when = step.when if applies_to_items(step) else None
    unused = _sources(step) - (set(referenced(single, {*step.dependencies, *shared})) - {ITEM})
    return without(single, unused)


def _earlier_children(state: PlanState, parents: set[str]) -> list[StoredStep]:
    return [
        child
        for status in ("completed", "in_progress", "failed")
        for child in state.steps.values()
        if child.parent in parents and ITEM in child.bound and state.statuses[child.id] == status
    ]


def _ids(turn: StrategyContext, items: Sequence[Any], earlier: Sequence[StoredStep]) -> list[str]:
    """Return the items' ids. An item that ran before a repair keeps its child step, and so its result."""
    known: dict[str, deque[str]] = defaultdict(deque)
    for child in earlier:
        known[dumps(child.bound[ITEM], sort_keys=True)].append(child.id)
    matches = (known[dumps(item, sort_keys=True)] for item in items)
    old = [match.popleft() if match else None for match in matches]
    new = iter(turn.ids_for([str(index) for index, name in enumerate(old) if name is None]))
    return [name or next(new) for name in old]


def _gather(turn: StrategyContext) -> list[Any]:
    ids = turn.step.state["items"]
    results = turn.plan.results(ids)
    errors = turn.plan.inputs([name for name in ids if results[name] is None]).errors
    needed = len(ids) if turn.step.min_success is None else turn.step.min_success
    if len(ids) - len(errors) >= needed:
        return [results[name] for name in ids]
    causes: dict[str, list[str]] = defaultdict(list)
    for child in turn.plan.steps(list(errors)):
        causes[label(errors[child.id], 200)].append(label(as_text(child.bound.get(ITEM)), 80))
    lines = [f"- {listing(items, 600, 'items', separator=', ')}: {error}" for error, items in causes.items()]
    raise JobFailed(
        "items_failed",
        f"{len(errors)} of {len(ids)} items failed, and {needed} must succeed (min_success). "
        f"If the step is retried or rewritten, only these run:\n{listing(lines, 3000, 'errors')}",
    )
