"""Keeps a new batch from doing again what a row of an earlier one has done."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args

from goalq.batch.models import RepeatedRows
from goalq.batch.rows import Row
from goalq.errors import Conflict, InvalidInput, NotFound
from goalq.serialization.json_codec import dumps
from goalq.store import batches
from goalq.store.goals import ledger, queries
from goalq.store.store import Store

Work = tuple[bytes, Row]
"""A row, after the digest of what it does."""

_NAMED = 10
_UNFINISHED = (
    "Nothing was submitted: batch {} has some of these rows, and has not stored them yet. "
    "Try again once it has. If it was interrupted, submit its file again or cancel it."
)


def digest(work: Any) -> bytes:
    """Return the digest that stands for a row's work."""
    return hashlib.sha256(dumps(work, sort_keys=True).encode(errors="replace")).digest()[
        : batches.DIGEST_BYTES
    ]


def rows_to_run(
    store: Store, tenant: str, key: str, rows: list[Work], choice: Any, *, keyed: bool
) -> list[Work]:
    """Return the rows of the batch with this key. Raises Conflict for repeats, unless there is a `choice`.

    A caller who sends the very same rows with a new idempotency key has chosen to run them.
    """
    if choice not in (None, *get_args(RepeatedRows)):
        raise InvalidInput("`repeated_rows` should be 'skip' or 'run'.")
    if existing := batches.with_key(store, key):
        return _kept(rows, batches.work_of(store, tenant, existing)) or rows
    if choice == "run":
        return rows
    wanted, ran = [work for work, _ in rows], defaultdict(list)
    for batch_id in batches.ids(store, tenant):
        earlier = batches.work_of(store, tenant, batch_id)
        if keyed and choice is None and earlier == wanted:
            return rows
        for number in _ran(store, tenant, batch_id, earlier, set(wanted)):
            ran[earlier[number - 1]].append(batches.goal_id(batch_id, number))
    new, repeats = [], []
    for work, row in rows:
        if ran[work]:
            repeats.append(f"{row.place}: goal {ran[work].pop(0)}")
        else:
            new.append((work, row))
    if repeats and (choice is None or not new):
        raise Conflict(_refusal(repeats, len(rows)))
    return new


def _kept(rows: list[Work], stored: Sequence[bytes]) -> list[Work]:
    """Return the rows that an earlier try at this submission chose, or none if these are other rows."""
    left = iter(rows)
    kept = [found for work in stored if (found := next((row for row in left if row[0] == work), None))]
    return kept if len(kept) == len(stored) else []


def _ran(store: Store, tenant: str, batch_id: str, earlier: Sequence[bytes], wanted: set[bytes]) -> list[int]:
    """Number the batch's rows that are among `wanted`, and have run or still may."""
    with suppress(NotFound):
        if not wanted.isdisjoint(earlier):
            batch = batches.get(store, tenant, batch_id)
            if not (batch.cancelled_at or wanted.isdisjoint(earlier[batch.submitted :])):
                raise Conflict(_UNFINISHED.format(batch_id))
            stopped = set(batches.rows_with(store, batch, tenant, ("failed", "cancelled")))
            return [
                number
                for number, work in enumerate(earlier[: batch.submitted], 1)
                if work in wanted
                and (number not in stopped or _wrote(store, batches.goal_id(batch_id, number)))
            ]
    return []


def _wrote(store: Store, goal_id: str) -> bool:
    with suppress(NotFound):  # Of an erased goal, nothing says that it did not.
        return queries.record(store, goal_id).has_effects and any(
            e.stands for e in ledger.effects(store, goal_id)
        )
    return True


def _refusal(repeats: list[str], total: int) -> str:
    more = [f"And {len(repeats) - _NAMED:,} more."] if len(repeats) > _NAMED else []
    advice = "Set repeated_rows (--repeated-rows) to 'skip' to leave them out, or to 'run' to run them again."
    start = f"Nothing was submitted: {len(repeats):,} of the {total:,} rows have run in an earlier batch."
    return "\n".join([start, *repeats[:_NAMED], *more, advice])
