"""The specs of the goals that a worker has lately seen, so that a claim need not read them again."""

import json
import threading
from collections import OrderedDict
from dataclasses import dataclass

from goalq.goal.spec import GoalSpec
from goalq.store.jobs.lease import Claimed

CAPACITY_BYTES = 20_000_000
OVERHEAD_BYTES = 5000


@dataclass(frozen=True)
class KnownSpec:
    """A cached spec, with its goal's rank and its size in bytes."""

    rank: str
    spec: GoalSpec
    size: int


class SpecCache:
    """A cache of goals' specs, bounded by size."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: OrderedDict[str, KnownSpec] = OrderedDict()
        self._size = 0

    def get(self, goal_id: str) -> KnownSpec | None:
        """Return a goal's cached spec, or None."""
        return self._known.get(goal_id)

    def add(self, claimed: Claimed) -> KnownSpec:
        """Parse and cache the spec that a claim has read."""
        spec = GoalSpec.model_validate({**json.loads(claimed.spec), "context": json.loads(claimed.context)})
        known = KnownSpec(claimed.goal.rank, spec, len(claimed.spec) + len(claimed.context) + OVERHEAD_BYTES)
        with self._lock:
            replaced = self._known.pop(claimed.goal.id, None)
            self._known[claimed.goal.id] = known
            self._size += known.size - (replaced.size if replaced else 0)
            while self._size > CAPACITY_BYTES:
                self._size -= self._known.popitem(last=False)[1].size
        return known
