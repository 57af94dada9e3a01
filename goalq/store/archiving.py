"""Moving ended goals to the archive and back, and deleting them from it.

The document is written first, and only then does one script swap the goal's keys for a stub. A crash at any
point leaves the goal whole in Redis or whole in the archive.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from goalq.redis_keys import key
from goalq.store import document, metadata_index
from goalq.store.archive import goals, location
from goalq.store.archive.objects import Objects
from goalq.store.archive.stubs import Stub, bucket_of
from goalq.store.records import GoalRecord
from goalq.store.store import Store

_SLICE = 64


@dataclass(frozen=True)
class Claim:
    """Goals that one worker is to archive."""

    goals: list[GoalRecord]
    offset: int | None
    """Where the next claim starts, past the goals that must stay for now. None if no more are due."""


def claim(store: Store, after_seconds: float, lease_seconds: float, offset: int, count: int) -> Claim:
    """Take up to `count` of the goals that ended `after_seconds` ago, with no call or notification open."""
    args = {"after_ms": after_seconds * 1000, "lease": lease_seconds * 1000, "offset": offset, "count": count}
    reply = store.run("archive_claim", args)
    claimed = [GoalRecord.model_validate_json(state) for state in reply.data]
    return Claim(claimed, offset + reply.fields["passed"] if reply.fields["more"] else None)


def archive(store: Store, objects: Objects, claimed: GoalRecord) -> bool:
    """Move a claimed goal to the archive. False if it was retried, erased or archived meanwhile."""
    keys = document.read_keys(claimed.id, store.snapshot)
    fields = keys["goal"]["value"] if "goal" in keys else None
    if fields is None or GoalRecord.model_validate_json(fields["state"]) != claimed:
        return False
    goals.write(objects, claimed, keys)
    tags = metadata_index.tags_of_goal(fields["state"], fields["spec"])
    args = {"goal": claimed.id, "rank": claimed.rank, "tags": tags}
    return not store.run("archive_goal", args, fields["state"]).refused


def stub_of(store: Store, goal_id: str) -> Stub | None:
    """Return the goal's stub, if it is archived."""
    line = store.read(lambda redis: redis.hget(bucket_of(goal_id), goal_id.encode(errors="replace")))
    return Stub.parse(goal_id, line) if line else None


def restore(store: Store, goal_id: str, *, even_if_full: bool = False) -> None:
    """Bring the goal back into Redis, if it is archived."""
    while stub := stub_of(store, goal_id):
        keys = goals.keys_of(store, stub)
        commands = list(document.commands(goal_id, keys))
        tags = metadata_index.tags_of_goal(keys["goal"]["value"]["state"], keys["goal"]["value"]["spec"])
        args = {"goal": goal_id, "stub": stub.line, "tags": tags, "lengths": list(map(len, commands))}
        store.run(
            "archive_restore",
            args | {"even_if_full": even_if_full},
            *(word for command in commands for word in command),
        )


def drop(
    store: Store,
    stub: Stub,
    summary: goals.Summary | None,
    why: dict[str, Any],
    references: Sequence[str] = (),
) -> bool:
    """Forget an archived goal, and queue its objects for deletion. False if its stub has changed.

    `why` has the `keep` under which it expires, or else the arguments of an erasure, which runs `references`.
    """
    args = {name: getattr(stub, name) for name in ("id", "rank", "tenant", "status", "finished")}
    if summary:
        state = json.loads(summary.state)
        args |= {name: state.get(name) for name in ("idempotency_key", "batch", "row")}
    args["tags"] = " ".join(metadata_index.tags_of_goal(summary.state, summary.spec)) if summary else ""
    return not store.run("archive_drop", args | why | {"stub": stub.line}, *references).refused


def expire(store: Store, keep_seconds: float | None) -> bool:
    """Drop the expired goals of one hash of stubs. Returns whether there was one that was due.

    `keep_seconds` shortens the time of the goals that have none of their own.
    """
    now = _now(store)
    oldest_kept = -1 if keep_seconds is None else now - keep_seconds * 1000
    due = _due(store, key("earliest", "expiry"), now, 1) or _due(
        store, key("earliest", "end"), oldest_kept, 1
    )
    if not due:
        return False
    for goal_id, line in store.read(lambda redis: redis.hgetall(key("archived", due[0]))).items():
        stub = Stub.parse(goal_id.decode(), line)
        keep = stub.keep if keep_seconds is None or stub.keeps_own else min(stub.keep, keep_seconds * 1000)
        if stub.finished + keep <= now:
            drop(store, stub, goals.summary(store, stub), {"keep": keep})
    store.run("archive_recount", {"bucket": due[0]})
    return True


def purge(store: Store) -> bool:
    """Delete one slice of the folders and objects that are due to go. Returns whether there were any."""
    now = _now(store)
    folders = _due(store, key("purges"), now, _SLICE)
    if folders:
        objects = location.verified(store)
        for folder in folders:
            (objects.delete_folder if folder.count("/") == 1 else objects.delete)(folder)
        store.read(lambda redis: redis.zrem(key("purges"), *folders))
    return bool(folders)


def _due(store: Store, name: str, until: float, count: int) -> list[str]:
    found = store.read(lambda redis: redis.zrangebyscore(name, "-inf", until, 0, count))
    return [member.decode() for member in found]


def _now(store: Store) -> int:
    seconds, microseconds = store.read(lambda redis: redis.time())
    return int(seconds * 1000 + microseconds // 1000)
