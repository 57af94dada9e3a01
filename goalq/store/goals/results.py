"""The only reader of stored values: results, answers, transcript entries and files."""

import json
from collections.abc import Sequence
from typing import Any

from goalq.errors import NotFound
from goalq.goal import Artifact
from goalq.redis_keys import key
from goalq.store.goals.reader import read_goal, read_one
from goalq.store.records import step_job
from goalq.store.store import Store
from goalq.transcript import ENTRY, Entry


def load(store: Store, goal_id: str, stored: bytes | None) -> Any:
    """Return the JSON value that one of a goal's fields holds, or None if the field is absent."""
    return json.loads(stored) if stored else None


def load_entry(store: Store, goal_id: str, stored: bytes) -> Entry:
    """Return the transcript entry that one of a goal's fields holds."""
    return ENTRY.validate_python(load(store, goal_id, stored))


def of_steps(store: Store, goal_id: str, step_ids: Sequence[str]) -> dict[str, Any]:
    """Return the steps' results, in one round trip. A step that did not complete has None."""
    if not step_ids:
        return {}
    name, jobs = key("results", goal_id), [step_job(step_id) for step_id in step_ids]
    stored = read_one(store, goal_id, lambda redis: redis.hmget(name, jobs))
    return {step_id: load(store, goal_id, value) for step_id, value in zip(step_ids, stored, strict=True)}


def in_field(store: Store, goal_id: str, part: str, field: str) -> Any:
    """Return the JSON value in a field of one of the goal's hashes, or None."""
    return load(store, goal_id, read_one(store, goal_id, lambda redis: redis.hget(key(part, goal_id), field)))


def artifacts(store: Store, goal_id: str) -> list[Artifact]:
    """Return the descriptions of all of the goal's files."""
    (stored,) = read_goal(store, goal_id, lambda redis: redis.hvals(key("artifacts", goal_id)))
    return [Artifact.model_validate_json(about) for about in stored]


def artifact(store: Store, goal_id: str, name: str) -> tuple[Artifact, bytes]:
    """Return a file's description and its bytes. Raises NotFound."""
    about, data = read_goal(
        store,
        goal_id,
        lambda redis: [redis.hget(key(part, goal_id), name) for part in ("artifacts", "files")],
    )
    if about is None:
        raise NotFound(f"The goal has no artifact named {name!r}.")
    return Artifact.model_validate_json(about), data


def descriptions(store: Store, goal_id: str, names: Sequence[str]) -> list[Artifact]:
    """Return the descriptions of those of `names` that are artifacts of the goal."""
    (stored,) = read_goal(store, goal_id, lambda redis: redis.hmget(key("artifacts", goal_id), names))
    return [Artifact.model_validate_json(about) for about in stored if about]
