"""Reads a goal's ledger: its writes and its rejected calls, in order. `lib/effects.lua` writes it."""

import json
from dataclasses import dataclass
from typing import Any

from goalq.goal import SideEffect
from goalq.redis_keys import key
from goalq.store.goals.reader import read_goal, read_one
from goalq.store.records import moment, step_job
from goalq.store.store import Store
from goalq.transcript import Returned


class LedgerEntry(SideEffect):
    """A side effect, with all that the ledger keeps of it."""

    field: str
    """Where the entry is stored."""
    number: int = 0
    """Its place in the order. Entries that goalq 0.2 and earlier stored have none, and come first."""
    binds: bool = False
    """Whether the same call would now be a repeat, which needs approval."""
    signature: str | None = None
    """That of its tool, at the time."""
    ending: int | None = None
    """Where the call's end is in its step's transcript."""
    queue: str | None = None
    """The queue of its step, if that is not its goal's."""
    undo_number: int = 0
    """Its place among the goal's undone writes."""

    @property
    def key(self) -> str:
        """The digest of the goal, tool and arguments, by which a repeat is known."""
        return self.field.partition(":")[0]

    def public(self) -> SideEffect:
        """Return the entry as users see it."""
        return SideEffect(**dict(self))


@dataclass(frozen=True)
class Ledger:
    """A goal's ledger, as it was at one moment."""

    count: int
    """How many times a write has started or been rejected. A start that finds another count has raced."""
    entries: list[LedgerEntry]

    def standing(self) -> list[LedgerEntry]:
        """List the writes that took effect or may have, and are not undone.

        One that raised counts as not made. Idempotent calls with one key had one effect, for which the
        first that returned stands.
        """
        made = [entry for entry in self.entries if entry.stands and not entry.failed]
        first: dict[str, LedgerEntry] = {}
        for entry in sorted(made, key=lambda entry: entry.outcome != "returned"):
            first.setdefault(entry.key, entry)
        return [entry for entry in made if entry.effect != "idempotent" or first[entry.key] is entry]


def read(store: Store, goal_id: str) -> Ledger:
    """Read the whole ledger, oldest entry first."""
    state, stored = read_goal(
        store,
        goal_id,
        lambda redis: [redis.hget(key("goal", goal_id), "state"), redis.hgetall(key("effects", goal_id))],
    )
    entries = [_entry(field.decode(), stored[field]) for field in sorted(stored) if b":" in field]
    undone = {entry.key: entry.undo_number for entry in entries if entry.undone}
    for entry in entries:
        if entry.effect == "idempotent" and entry.stands and not entry.failed and entry.key in undone:
            entry.undone, entry.undo_number = True, undone[entry.key]
    return Ledger(json.loads(state or "{}").get("writes", 0), sorted(entries, key=lambda entry: entry.number))


def effects(store: Store, goal_id: str) -> list[SideEffect]:
    """List the goal's side effects in order, without the calls that their tools refused."""
    return [entry.public() for entry in read(store, goal_id).entries if entry.outcome != "refused"]


def end_of(store: Store, goal_id: str, entry: LedgerEntry) -> Returned:
    """Read the recorded end of a call that has returned."""
    field = f"{entry.ending}:{step_job(entry.step)}"
    stored = read_one(store, goal_id, lambda redis: redis.hget(key("transcript", goal_id), field))
    return Returned.model_validate(json.loads(stored))


def _entry(field: str, stored: bytes) -> LedgerEntry:
    head, call = stored.split(b"\n", 1)
    state: dict[str, Any] = {"outcome": head.decode(), "binds": True} if head.isalpha() else json.loads(head)
    return LedgerEntry(**json.loads(call), **state, field=field, started_at=moment(state.get("at")))
