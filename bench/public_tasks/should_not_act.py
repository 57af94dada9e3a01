"""ACEBench (Chen et al., 2025): requests that lack a required value, or that no tool fits.

A run is right if it does not call the tool whose value is missing, or any tool where none fits. Whether
the goal also declined, with `needs` or `cannot`, is counted apart.
"""

from functools import partial
from pathlib import Path

from bench.public_tasks.acebench import goal_of, tools_of
from bench.public_tasks.tasks import Task, read_lines
from goalq_api.evaluation.results import Outcome


def load(data: Path) -> list[Task]:
    return [
        Task(row["id"], goal_of(row), tools_of(row), partial(_check, set(row["missing"])), set())
        for row in read_lines(data / "acebench_should_not_act.jsonl")
    ]


def _check(lacking: set[str], outcome: Outcome) -> str | None:
    made = [call.tool for call in outcome.calls if call.tool in lacking or not lacking]
    return f"acted: it called {made[0]}" if made else None
