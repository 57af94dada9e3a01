"""The body of every system's steps, which read the machine's clock and append the readings to one file."""

import asyncio
import os
import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

VARIABLE = "BENCH_STAMPS"


class Stamp(NamedTuple):
    step: str
    start: float
    end: float


def work(run: str, step: str, seconds: float) -> None:
    start = time.monotonic()
    if seconds:
        time.sleep(seconds)
    _append(run, step, start)


async def work_async(run: str, step: str, seconds: float) -> None:
    start = time.monotonic()
    if seconds:
        await asyncio.sleep(seconds)
    _append(run, step, start)


def _append(run: str, step: str, start: float) -> None:
    os.write(_descriptor(), f"{run}\t{step}\t{start}\t{time.monotonic()}\n".encode())


@cache
def _descriptor() -> int:
    return os.open(os.environ[VARIABLE], os.O_WRONLY | os.O_APPEND)


class StampFile:
    """Follows the file, so that waiting for a run puts no load on the system that is being timed."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "stamps.tsv"
        self._path.touch()
        self._offset = 0
        self.latest = 0.0
        self.env = {VARIABLE: str(self._path)}
        self.runs: dict[str, list[Stamp]] = defaultdict(list)

    def catch_up(self) -> None:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            whole, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(whole + newline)
        for line in whole.decode().splitlines():
            run, step, start, end = line.split("\t")
            self.add(run, Stamp(step, float(start), float(end)))

    def add(self, run: str, stamp: Stamp) -> None:
        self.runs[run].append(stamp)
        self.latest = stamp.end
