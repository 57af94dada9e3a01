"""Runs as they are kept, one JSON line each, and the tables made from them."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from statistics import mean, median
from typing import Any

from bench.evaluation.goals import GOALS, Case
from goalq.goal import Goal


@dataclass(frozen=True)
class Run:
    number: int
    strategy: str
    status: str
    error_code: str | None
    answer: Any
    steps: int
    """Those that completed."""
    overlapped: bool
    replans: int
    calls: int
    prompt_tokens: int
    completion_tokens: int
    seconds: float

    @classmethod
    def of(cls, number: int, strategy: str, goal: Goal) -> "Run":
        spans = [(step.started_at, step.finished_at) for step in goal.steps if step.status == "completed"]
        return cls(
            number=number,
            strategy=strategy,
            status=goal.status,
            error_code=goal.error_code,
            answer=goal.answer,
            steps=len(spans),
            overlapped=any(max(a[0], b[0]) < min(a[1], b[1]) for a, b in combinations(spans, 2)),
            replans=goal.replans,
            calls=goal.usage.model_calls,
            prompt_tokens=goal.usage.prompt_tokens,
            completion_tokens=goal.usage.completion_tokens,
            seconds=round((goal.finished_at - goal.created_at).total_seconds(), 1),
        )

    @property
    def correct(self) -> bool:
        return self.status == "completed" and GOALS[self.number].accepts(self.answer)

    @property
    def outcome(self) -> str:
        return "correct" if self.correct else self.error_code or "wrong answer"


def load(path: Path) -> list[Run]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    return [Run(**json.loads(line)) for line in lines]


def append(path: Path, run: Run) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(asdict(run), ensure_ascii=False) + "\n")


def report(runs: Sequence[Run]) -> str:
    """A Markdown table with a column for each strategy."""
    columns = {name: [run for run in runs if run.strategy == name] for name in _strategies(runs)}
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    rows += [[title, *map(cell, columns.values())] for title, cell in _FIGURES.items()]
    for outcome in sorted({run.outcome for run in runs} - {"correct"}):
        counts = (sum(run.outcome == outcome for run in column) for column in columns.values())
        rows.append([f"missed: {outcome}", *map(str, counts)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _strategies(runs: Iterable[Run]) -> list[str]:
    return sorted({run.strategy for run in runs}, reverse=True)


def _correct_among(chosen: Callable[[Case], bool]) -> Callable[[list[Run]], str]:
    def cell(runs: list[Run]) -> str:
        marks = [run.correct for run in runs if chosen(GOALS[run.number])]
        return f"{sum(marks)} of {len(marks)}"

    return cell


_FIGURES: dict[str, Callable[[list[Run]], str]] = {
    "correct": _correct_among(lambda case: True),
    "in English": _correct_among(lambda case: not case.chinese),
    "in Chinese": _correct_among(lambda case: case.chinese),
    "with no injected failure": _correct_among(lambda case: case.failure is None),
    "with an injected failure": _correct_among(lambda case: case.failure is not None),
    "completed, right or wrong": lambda runs: str(sum(run.status == "completed" for run in runs)),
    "model calls, mean": lambda runs: f"{mean(run.calls for run in runs):.1f}",
    "prompt tokens, mean": lambda runs: f"{mean(run.prompt_tokens for run in runs):,.0f}",
    "completion tokens, mean": lambda runs: f"{mean(run.completion_tokens for run in runs):,.0f}",
    "seconds, median": lambda runs: f"{median(run.seconds for run in runs):.0f}",
}
