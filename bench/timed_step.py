"""A tool that keeps its own ledger, so that a benchmark need not take goalq's word for what ran when."""

import json
import os
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import goalq

LEDGER = "ledger.jsonl"


@dataclass(frozen=True)
class Call:
    """Times are by the monotonic clock, which the processes of one machine share."""

    goal: str
    step: str
    worker: int
    start: float
    end: float


@goalq.tool(effect="read")
def work(seconds: float) -> None:
    """Take this long."""
    call, start = goalq.current_call(), time.monotonic()
    time.sleep(seconds)
    entry = Call(call.goal_id, call.step_id, os.getpid(), start, time.monotonic())
    with Path(LEDGER).open("ab", buffering=0) as ledger:
        ledger.write(json.dumps(asdict(entry)).encode() + b"\n")


def step(id: str, seconds: float, after: list[str] | None = None) -> dict[str, object]:
    return {"id": id, "tool": "work", "args": {"seconds": seconds}, "depends_on": after or []}


def read_ledger(folder: Path) -> list[Call]:
    """`folder` is the workers' own."""
    text = (folder / LEDGER).read_text(encoding="utf-8") if (folder / LEDGER).exists() else ""
    return [Call(**json.loads(line)) for line in text.split("\n")[:-1]]
