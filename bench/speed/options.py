"""What one run of the benchmark was asked for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# In the environment, where the peers' processes find it too.
SYNC_VARIABLE = "SPEED_SYNC"


def syncs() -> bool:
    """Whether every system syncs each commit to disk."""
    return bool(os.environ.get(SYNC_VARIABLE))


@dataclass(frozen=True)
class Options:
    data: Path | None = None
    repeats: int | None = None
    together: int | None = None
    quick: bool = False

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def runs(self, usual: int) -> int:
        return self.repeats or self.size(usual, 1)
