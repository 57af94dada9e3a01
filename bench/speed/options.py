"""What one run of the benchmark was asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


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
