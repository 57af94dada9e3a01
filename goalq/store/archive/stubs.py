"""What Redis keeps of an archived goal: one short line, in one of 4,096 small hashes.

Redis packs a hash of few, short values into one allocation, which takes a fraction of a key's memory.
"""

import hashlib
from typing import NamedTuple, Self

from goalq.goal import GoalStatus
from goalq.redis_keys import key
from goalq.store.archive.location import folder_of

_STATUSES: dict[str, GoalStatus] = {"co": "completed", "fa": "failed", "ca": "cancelled"}


class Stub(NamedTuple):
    """An archived goal. lib/archive.lua writes its `line`. Times are Redis's, in ms."""

    id: str
    rank: str
    status: GoalStatus
    finished: int
    keep: int
    keeps_own: bool
    """Whether `keep` is the goal's own `keep_seconds`, which no setting shortens."""
    tenant: str
    line: str

    @classmethod
    def parse(cls, goal_id: str, stored: bytes) -> Self:
        """Read a stub from its line."""
        line = stored.decode()
        arrived, status, finished, keep, tenant = line.split(" ", 4)
        times = int(finished), int(keep.rstrip("!")), keep.endswith("!")
        return cls(goal_id, f"{arrived}:{goal_id}", _STATUSES[status], *times, tenant, line)

    @property
    def document(self) -> str:
        """The name of the goal's document in the archive."""
        return object_names(self.rank, self.finished)[0]

    @property
    def summary(self) -> str:
        """The name of the goal's summary in the archive."""
        return object_names(self.rank, self.finished)[1]


def bucket_of(goal_id: str) -> str:
    """Return the key of the hash that holds the goal's stub, if it has one."""
    digest = hashlib.sha1(goal_id.encode(errors="replace"), usedforsecurity=False).hexdigest()
    return key("archived", digest[:3])


def object_names(rank: str, finished: float) -> tuple[str, str]:
    """Return the names of a goal's document and summary.

    They hold the time of its end, so that a slow worker cannot overwrite those of a later retry.
    """
    stem = f"{folder_of(rank)}/{int(finished)}"
    return f"{stem}.json.gz", f"{stem}.summary.json"
