"""Changes that bring what an earlier release stored up to date. Each runs once for a store.

The first process that opens the store runs them. Several may do so at once, and one may be cut off, so a
migration must be safe to repeat. Its name is recorded when it has finished.
"""

import json
from collections.abc import Callable, Collection, Iterator
from typing import Any

from goalq.redis_keys import MIGRATIONS_KEY, PREFIX, key
from goalq.store.concurrency_keys import queue_name
from goalq.store.metadata_index import tags_of_goal

RunScript = Callable[[str, dict[str, Any]], object]

_SLICE = 64


def _stored_goals(redis: Any) -> Iterator[list[tuple[dict[str, Any], bytes]]]:
    """Yield the state and the spec of every goal in Redis, in slices."""
    cursor = None
    while cursor != 0:
        cursor, names = redis.scan(cursor or 0, match=key("goal", "*"), count=_SLICE * 16, _type="hash")
        for start in range(0, len(names), _SLICE):
            with redis.pipeline(transaction=False) as pipeline:
                for name in names[start : start + _SLICE]:
                    pipeline.hmget(name, "state", "spec")
                yield [(json.loads(state), spec) for state, spec in pipeline.execute() if state and spec]


def _index_goals(redis: Any, run: RunScript) -> None:
    """Format 1 indexed goals neither by metadata nor by end, and 0.2 not as partial or as follow-ups."""
    for found in _stored_goals(redis):
        goals = [{"id": g["id"], "rank": g["rank"], "tags": tags_of_goal(g, s)} for g, s in found]
        run("index_goals", {"goals": goals})
    redis.unlink(f"{PREFIX}indexed:")


def _queue_scheduled_goals(redis: Any, run: RunScript) -> None:
    """A schedule used to look at its last goal, which now holds the schedule's key until it ends."""
    for found in _stored_goals(redis):
        origins = ((g, json.loads(spec).get("metadata", {})) for g, spec in found if not g.get("finished"))
        goals = [
            {"id": g["id"], "key": queue_name(g["tenant"], "schedule", metadata["schedule"])}
            for g, metadata in origins
            if {"schedule", "scheduled_for"} <= metadata.keys()
        ]
        run("join_key", {"goals": goals})


MIGRATIONS = {"queue_scheduled_goals": _queue_scheduled_goals, "index_goals": _index_goals}


def migrate(redis: Any, run: RunScript, done: Collection[bytes]) -> None:
    """Run the migrations that are not among those `done`, in order."""
    for name, migration in MIGRATIONS.items():
        if name.encode() not in done:
            migration(redis, run)
            redis.sadd(MIGRATIONS_KEY, name)
