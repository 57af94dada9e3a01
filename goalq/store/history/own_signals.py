"""Tells an erased goal's own signals from those that other goals may still wait for.

A signal belongs to a tenant. It is a goal's own only if a part of its name, between colons or slashes, is
the goal's id, its idempotency key or that of one of its writes, or a value by which it is being erased.
"""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from goalq.errors import ArchiveUnavailable
from goalq.redis_keys import signal_key
from goalq.serialization.json_codec import as_text
from goalq.store.goals import ledger
from goalq.store.store import Store


def sort_references(
    store: Store, state: str | bytes, references: Iterable[str], erased_by: Mapping[str, Any]
) -> tuple[list[str], list[str]]:
    """Return the commands of `erase_with` that are to run, and the names of the signals that stay."""
    goal = json.loads(state)
    prefix, commands, staying = signal_key(goal["tenant"], ""), [], []
    own = {goal["id"], goal.get("idempotency_key"), *map(as_text, erased_by.values())}
    if references and goal.get("has_effects"):
        with suppress(ArchiveUnavailable):  # A damaged document must not stop its erasure.
            own.update(entry.key for entry in ledger.read(store, goal["id"]).entries)
    for command in references:
        target = json.loads(command)[1]
        name = target.removeprefix(prefix)
        if name == target or any(_has_part(name, part) for part in own if part):
            commands.append(command)
        elif store.read(lambda redis, target=target: redis.exists(target)):  # type: ignore[misc]
            staying.append(name)
    return commands, staying


def _has_part(name: str, part: str) -> bool:
    return re.search(rf"(?:^|[:/]){re.escape(part)}(?:$|[:/])", name) is not None
