"""What really happened, in a file that goalq knows nothing of. Its order is the order of events."""

import json
import os
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from bench.chaos.leases import Leases

FILE_VARIABLE = "CHAOS_LEDGER"
WORKER_VARIABLE = "CHAOS_WORKER"


@dataclass(frozen=True)
class Line:
    position: int
    at: float
    kind: str
    """Of a call: `began`, `effect`, `absorbed` or `ended`. Otherwise a person's decision, or a fault."""
    worker: str = ""
    goal: str = ""
    step: str = ""
    name: str = ""
    """The tool, or `model`."""
    key: str = ""
    """The same for a call and its repeats."""
    receipt: str = ""
    """Different for each of them. It is part of the result, so the store shows which one it kept."""
    args: str = "{}"
    """As JSON: the arguments that the tool got, or that a person approved."""
    sent: float = 0
    """Of a write to the store: when the worker sent it. Its `step` is the job, and its `key` the lease."""


def write(path: Path, kind: str, **fields: str | float) -> None:
    """One appending write, which neither another writer nor a kill can split."""
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps({"at": time.time(), "kind": kind, **fields}).encode() + b"\n")


def write_as_worker(kind: str, **fields: str | float) -> None:
    write(Path(os.environ[FILE_VARIABLE]), kind, worker=os.environ.get(WORKER_VARIABLE, ""), **fields)


class Ledger:
    def __init__(self, path: Path) -> None:
        path.touch()
        self.path = path
        self.lines: list[Line] = []
        self.by_goal: dict[str, list[Line]] = defaultdict(list)
        self.counts: Counter[str] = Counter()
        self.under_way: dict[str, Line] = {}
        self.awake_since = 0.0
        """When the last frozen worker woke; infinity while one is frozen."""
        self.renewed: dict[str, float] = {}
        """When each worker last renewed its leases."""
        self._keys: set[str] = set()
        self._leases = Leases()
        self._offset = 0

    def write(self, kind: str, **fields: str) -> None:
        write(self.path, kind, **fields)

    def catch_up(self) -> list[Line]:
        """Read the lines that are new."""
        with self.path.open("rb") as file:
            file.seek(self._offset)
            whole = file.read().split(b"\n")[:-1]
        self._offset += sum(len(text) + 1 for text in whole)
        return [self._add(Line(len(self.lines), **json.loads(text))) for text in whole]

    def of(self, goal: str, kind: str, step: str | None = None) -> list[Line]:
        return [line for line in self.by_goal[goal] if line.kind == kind and step in (None, line.step)]

    def _add(self, line: Line) -> Line:
        if line.kind == "keyed":  # The service acts on the first request with a key, and absorbs the rest.
            line = replace(line, kind="absorbed" if line.key in self._keys else "effect")
            self._keys.add(line.key)
        if line.kind == "renewed":
            self.renewed[line.worker] = line.at
            return line
        if line.kind == "wrote":
            if not self._leases.is_stale(line.goal, line.step, line.key, line.sent, line.at):
                return line
            line = replace(line, kind="stale_write")
        self.lines.append(line)
        self.by_goal[line.goal].append(line)
        self.counts[line.kind] += 1
        if line.kind == "began":
            self.under_way[line.receipt] = line
        elif line.kind == "ended":
            del self.under_way[line.receipt]
        elif line.kind in ("freeze", "thaw"):
            self.awake_since = line.at if line.kind == "thaw" else inf
        return line
