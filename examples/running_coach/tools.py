"""A running coach: three agents, each with its own instructions and tools. The log is made up."""

import csv
from collections import Counter
from datetime import date
from itertools import pairwise
from pathlib import Path

import goalq

MOST_GROWTH = 1.1

analyst = goalq.Agent(
    name="analyst",
    description="Reads the training log, and says what shape the runner is in.",
    instructions="You are a sports scientist. Report figures, and give no advice.",
    tools=["training_log"],
    temperature=0,
)
coach = goalq.Agent(
    name="coach",
    description="Turns an analysis into a training plan, and saves it.",
    instructions="You are a running coach. Build up gently, and make the race's week an easy one.",
    tools=["save_training_plan"],
)
writer = goalq.Agent(
    name="writer",
    description="Sums up an analysis and a plan for the runner.",
    instructions="You write to the runner, warmly and in at most four sentences.",
    tools=[],
    temperature=0.7,
)


@goalq.tool(effect="read")
def training_log() -> dict:
    """The kilometres of each recent week, oldest first, the longest run and the mean pace."""
    with Path(__file__).with_name("runs.csv").open(encoding="utf-8") as file:
        runs = list(csv.DictReader(file))
    weeks = Counter()
    for run in runs:
        weeks[date.fromisoformat(run["date"]).isocalendar()[:2]] += int(run["km"])
    return {
        "weekly_km": [weeks[week] for week in sorted(weeks)],
        "longest_km": max(int(run["km"]) for run in runs),
        "minutes_per_km": round(sum(int(run["minutes"]) for run in runs) / weeks.total(), 1),
    }


@goalq.tool(effect="idempotent", retries=0)
def save_training_plan(weekly_km: list[float]) -> str:
    """Save the kilometres of each coming week, as three runs a week. Returns the file's path."""
    for before, week in pairwise([training_log()["weekly_km"][-1], *weekly_km]):
        if week > before * MOST_GROWTH + 0.05:
            raise ValueError(f"{week:g} km after {before:g} km is more than 10% more, and risks injury.")
    path = Path("output/training_plan.csv")
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["week", "total_km", "easy_km", "tempo_km", "long_km"])
        for number, km in enumerate(weekly_km, 1):
            rows.writerow([number, km, *(round(km * share, 1) for share in (0.3, 0.25, 0.45))])
    goalq.save_artifact(path.name, path)
    return str(path)
