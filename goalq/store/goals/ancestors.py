"""Reads the steps that came before a step, at a cost that does not grow with the plan or its results."""

import json
from collections.abc import Sequence
from typing import Any

from goalq.plan import StoredStep
from goalq.redis_keys import key
from goalq.store.archive.values import is_pointer
from goalq.store.goals import queries, results
from goalq.store.goals.reader import read_one
from goalq.store.records import JobRecord, step_job
from goalq.store.store import Store
from goalq.transcript import Called

_GENERATIONS = 4


def nearest(store: Store, goal_id: str, step_ids: Sequence[str], most: int) -> dict[str, StoredStep]:
    """Return these steps, and then up to `most` of their ancestors, the nearest first."""
    found: dict[str, StoredStep] = {}
    names, left = list(step_ids), most
    for _ in range(_GENERATIONS):
        (definitions,) = queries.step_parts(store, goal_id, names, "steps")
        steps = [StoredStep.model_validate(json.loads(definition or "")) for definition in definitions]
        found |= {step.id: step for step in steps}
        # A strategy's children are already summed up in their parent's result.
        written = [step.original or step for step in steps]
        before = (name for step in written for name in step.dependencies)
        names = [name for name in dict.fromkeys(before) if name not in found][:left]
        left -= len(names)
    return found


def short_results(store: Store, goal_id: str, step_ids: Sequence[str], longest: int) -> dict[str, Any]:
    """Return the results of those steps that have one of at most `longest` bytes."""
    if not step_ids:
        return {}
    name = key("results", goal_id)
    sizes = store.snapshot(lambda redis: [redis.hstrlen(name, step_job(each)) for each in step_ids])
    short = [each for each, size in zip(step_ids, sizes, strict=True) if 0 < size <= longest]
    stored = store.read(lambda redis: redis.hmget(name, list(map(step_job, short)))) if short else []
    # A pointer to the archive is short, and its value is not.
    pairs = zip(short, stored, strict=True)
    return {each: json.loads(value) for each, value in pairs if value and not is_pointer(value)}


def last_calls(store: Store, goal_id: str, step_ids: Sequence[str]) -> dict[str, Called]:
    """Return the call that each of these tool steps made last, without reading its result."""
    if not step_ids:
        return {}
    (jobs,) = queries.step_parts(store, goal_id, step_ids, "jobs")
    records = [JobRecord.model_validate_json(job or "") for job in jobs]
    fields = [f"{record.length - 2}:{record.name}" for record in records]
    stored = read_one(store, goal_id, lambda redis: redis.hmget(key("transcript", goal_id), fields))
    entries = {n: results.load_entry(store, goal_id, e) for n, e in zip(step_ids, stored, strict=True) if e}
    return {name: entry for name, entry in entries.items() if isinstance(entry, Called)}
