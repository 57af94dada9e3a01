"""Batches in the store. lua/lib/batching.lua starts their rows and keeps their counts."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any, get_args
from uuid import uuid4

from goalq.batch.models import (
    DEFAULT_CONCURRENCY,
    Batch,
    BatchLimits,
    BatchStatus,
    RowCounts,
    RowResult,
    RowStatus,
)
from goalq.errors import Conflict, IdempotencyConflict, InvalidInput, NotFound, QueueFull
from goalq.goal import Usage
from goalq.redis_keys import key
from goalq.store.goals.reader import read_goal
from goalq.store.records import GoalRecord, Window, moment
from goalq.store.store import Reply, Store

CANCELLED = "The goal's batch was cancelled."
INTERRUPTED_AFTER_SECONDS = 15
DIGEST_BYTES = 12

# As in lua/lib/batching.lua and erasure.lua.
_LETTERS = dict(zip("qrwcfxd", get_args(RowStatus), strict=True))


def goal_id(batch_id: str, row: int) -> str:
    """The id of a row's goal."""
    return f"{batch_id}-{row}"


class Raced(Conflict):
    """Another batch was created after a new one's rows were compared with those that were kept."""


def create(
    store: Store,
    tenant: str,
    identity: tuple[str, str],
    work: Sequence[bytes],
    limits: BatchLimits,
    seen: Sequence[str],
    **options: Any,
) -> tuple[str, int, list[Window]]:
    """Create a batch, or find the one that `identity` names: digests of its key and of its content.

    Returns its id and how many rows it has already. `options` are its `name`, `keep` in ms, and `max_open`.
    Raises Raced unless `seen` are still the `ids` of the tenant's batches.
    """
    new = {"id": str(uuid4()), "tenant": tenant, "rows": len(work), "concurrency": DEFAULT_CONCURRENCY}
    new |= {"key": identity[0], "fingerprint": identity[1], "name": options.pop("name", None)}
    options["seen"] = {"count": len(seen), "newest": next(iter(seen), None)}
    reply = store.run(
        "batch_create", {"batch": new, "limits": limits.model_dump(), **options}, b"".join(work)
    )
    if reply.refused == "raced":
        raise Raced("Another batch has just been submitted.")
    if reply.refused == "differs":
        raise IdempotencyConflict(
            f"The idempotency key belongs to batch {reply.detail}, which has other rows or fields."
        )
    if reply.refused == "cancelled":
        raise Conflict(f"These rows are batch {reply.detail}, which was cancelled. Retry it first.")
    if reply.refused:
        raise QueueFull(
            f"The batch would take the tenant past its limit of {options['max_open']:,} queued rows."
        )
    return reply.fields["id"], int(reply.fields["submitted"]), reply.windows


def with_key(store: Store, digest: str) -> str | None:
    """Return the id of the batch whose key has this digest."""
    found = store.read(lambda redis: redis.get(key("batch_key", digest)))
    return str(found.decode()) if found else None


def ids(store: Store, tenant: str) -> list[str]:
    """Return the ids of a tenant's batches, newest first. Some may have expired."""
    return [
        each.decode() for each in store.read(lambda redis: redis.zrevrange(key("batches", tenant), 0, -1))
    ]


def work_of(store: Store, tenant: str, batch_id: str) -> list[bytes]:
    """Read the digest of each row's work. A batch that an earlier release stored has none."""
    stored = store.read(lambda redis: redis.get(_key("batch_work", tenant, batch_id))) or b""
    return [stored[start : start + DIGEST_BYTES] for start in range(0, len(stored), DIGEST_BYTES)]


def get(store: Store, tenant: str, batch_id: str) -> Batch:
    """Read a batch, at a cost that does not depend on its size."""
    name = _key("batch", tenant, batch_id)
    # Not through `read_goal`: progress must stay cheap, and readable while the archive is down.
    first_row = key("goal", goal_id(batch_id, 1)).encode(errors="replace")
    (seconds, _), stored, first = store.snapshot(
        lambda redis: [redis.time(), redis.get(name), redis.hget(first_row, "spec")]
    )
    if stored is None:
        raise _missing(batch_id)
    state = json.loads(stored)
    totals = state["totals"] or {}
    counts = RowCounts(**{status: totals.get(status, 0) for status in RowCounts.model_fields})
    shown = ("id", "rows", "submitted", "error", "error_code", "cancelled_by", *BatchLimits.model_fields)
    goal = json.loads(first)["goal"] if first else None
    return Batch(
        **{field: state.get(field) for field in shown},
        **{f"{field}_at": moment(state.get(field)) for field in ("created", "finished", "cancelled")},
        name=state.get("name") or goal,
        goal=goal,
        status=_status(state, counts, seconds),
        counts=counts,
        partial=totals.get("partial", 0),
        usage=Usage(
            **{
                field: totals.get(field, 0) for field in ("model_calls", "prompt_tokens", "completion_tokens")
            },
            cached_tokens=totals.get("cached_tokens", 0),
            estimated=bool(totals.get("estimated")),
            cost=None
            if totals.get("unpriced") or not state.get("currency")
            else round(totals.get("cost", 0), 10),
            currency=state.get("currency") or None,
        ),
    )


def _status(state: dict[str, Any], counts: RowCounts, now: float) -> BatchStatus:
    if counts.queued or counts.running:
        return "running"
    if state["submitted"] < state["rows"] and not state.get("cancelled"):
        return "interrupted" if now - state["added"] / 1000 > INTERRUPTED_AFTER_SECONDS else "running"
    if counts.waiting:
        return "waiting"
    if counts.completed and counts.completed + counts.deleted == state["rows"]:
        return "completed"
    return "cancelled" if state.get("cancelled") or not counts.failed else "failed"


def newest(store: Store, tenant: str, limit: int, after: str | None = None) -> list[Batch]:
    """Read a tenant's batches, newest first, from the one that follows the batch `after`."""
    if not 1 <= limit <= 1000:
        raise InvalidInput("The limit must be from 1 to 1000.")
    index, found = key("batches", tenant), list[Batch]()
    while len(found) < limit:
        ids = _ids_after(store, index, found[-1].id if found else after, limit - len(found))
        if not ids:
            break
        for batch_id in ids:
            try:
                found.append(get(store, tenant, batch_id.decode()))
            except NotFound:
                store.read(lambda redis, expired=batch_id: redis.zrem(index, expired))  # type: ignore[misc]
    return found


def _ids_after(store: Store, index: str, after: str | None, count: int) -> list[bytes]:
    place = store.read(lambda redis: redis.zrevrank(index, after.encode(errors="replace"))) if after else -1
    if place is None:
        raise _missing(str(after))
    return list(store.read(lambda redis: redis.zrevrange(index, place + 1, place + count)))


def rows_with(store: Store, batch: Batch, tenant: str, statuses: Collection[str]) -> list[int]:
    """The numbers of the rows that have one of these statuses, in order."""
    if unknown := set(statuses) - set(_LETTERS.values()):
        raise InvalidInput(f"The status {unknown.pop()!r} is not one of {', '.join(_LETTERS.values())}.")
    letters = store.read(lambda redis: redis.get(_key("batch_rows", tenant, batch.id))) or b""
    return [row for row, letter in enumerate(letters.decode(), 1) if _LETTERS[letter] in statuses]


def result(store: Store, batch: Batch, row: int) -> RowResult:
    """Read a row from its goal, which alone holds its columns."""
    if row > batch.submitted:
        return RowResult(row=row, status="not_submitted")
    id = goal_id(batch.id, row)
    [(state, columns, answer)] = read_goal(
        store, id, lambda r: r.hmget(key("goal", id), "state", "row", "answer")
    )
    if state is None:
        return RowResult(row=row, status="deleted")
    goal = GoalRecord.model_validate_json(state)
    return RowResult(
        row=row,
        goal_id=id,
        status=goal.status,
        columns=json.loads(columns),
        answer=json.loads(answer or "null"),
        partial=goal.partial > 0 or bool(goal.missing),
        missing=goal.missing,
        error=goal.error if goal.ended else None,
        error_code=goal.error_code if goal.ended else None,
        usage=goal.usage,
    )


def cancel(store: Store, tenant: str, batch_id: str, by: str) -> Iterator[list[Window]]:
    """Start no more rows, and end the queued ones a slice at a time. Sweeps go on if the caller does not."""
    while True:
        reply = _run(store, "batch_cancel", tenant, batch_id, {"by": by, "reason": CANCELLED})
        yield reply.windows
        if not reply.fields.get("again"):
            return


def resume(
    store: Store, tenant: str, batch_id: str, limits: BatchLimits, removed: Sequence[str]
) -> list[Window]:
    """Let rows start again, under the limits that are set in `limits`, and without the `removed` caps."""
    args = {"limits": limits.model_dump(), "removed": list(removed)}
    return _run(store, "batch_resume", tenant, batch_id, args).windows


def _run(store: Store, script: str, tenant: str, batch_id: str, args: dict[str, Any]) -> Reply:
    reply = store.run(script, {"tenant": tenant, "id": batch_id, **args})
    if reply.refused == "missing":
        raise _missing(batch_id)
    if reply.refused == "spent":
        raise Conflict(f"Batch {batch_id} has used up its {reply.detail}. Retry it with a larger one.")
    if reply.refused:
        raise Conflict(f"Batch {batch_id} cannot be cancelled: all its rows have ended.")
    return reply


def _key(part: str, tenant: str, batch_id: str) -> bytes:
    return key(part, f"{tenant}\n{batch_id}").encode(errors="replace")


def _missing(batch_id: str) -> NotFound:
    return NotFound(f"There is no batch {batch_id[:100]!r}; it may have expired.")
