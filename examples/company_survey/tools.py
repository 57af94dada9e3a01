"""A survey of 300 made-up companies. Ten of them are missing from the register."""

import csv
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import goalq

REGISTER = Path("output/register.sqlite")

PLACES = "Alder Birch Cedar Dune Elm Fern Glen Heath Iris Juniper Kelp Larch Moss Nettle Oak Pine Quartz Reed"
TRADES = "Bakery Cables Dairy Freight Glass Hotels Looms Mills Optics Paper Pumps Robotics Seeds Tiles Yachts"
NAMES = [" ".join(words) for words in product([*PLACES.split(), "Sage", "Thorn"], TRADES.split())]


@goalq.on_worker_start
def fill_the_register() -> None:
    rows = [
        (name, 5 + index * 37 % 900, 1950 + index % 70) for index, name in enumerate(NAMES) if index % 30 != 7
    ]
    REGISTER.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(REGISTER)) as register, register:
        register.execute("CREATE TABLE IF NOT EXISTS company (name PRIMARY KEY, staff, founded)")
        register.executemany("INSERT OR IGNORE INTO company VALUES (?, ?, ?)", rows)


@goalq.tool(effect="read")
def list_companies() -> list[str]:
    """The names of the companies to survey."""
    return NAMES


@goalq.tool(effect="read", retries=0)
def look_up(name: str) -> dict:
    """One company's staff and year of founding, from the register."""
    with closing(sqlite3.connect(REGISTER)) as register:
        row = register.execute("SELECT staff, founded FROM company WHERE name = ?", [name]).fetchone()
    if row is None:
        raise LookupError(f"{name} is not in the register.")
    return {"name": name, "staff": row[0], "founded": row[1]}


@goalq.tool(effect="idempotent", retries=0)
def save_survey(names: list[str], findings: list[dict | None]) -> dict:
    """Save a row for every name. `findings` are the look-ups' results, with null for one that failed."""
    found = {finding["name"]: finding for finding in findings if finding}
    path = Path("output/survey.csv")
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.DictWriter(file, ["name", "status", "staff", "founded"])
        rows.writeheader()
        for name in names:
            rows.writerow(
                {"name": name, "status": "found" if name in found else "failed", **found.get(name, {})}
            )
    goalq.save_artifact(path.name, path)
    return {
        "file": str(path),
        "companies": len(names),
        "failed": [name for name in names if name not in found],
    }
