"""Makes up the three files that are attached to the goal."""

import csv
import random
from pathlib import Path

CITIES = {
    "Oslo": "North",
    "Tartu": "North",
    "Porto": "South",
    "Bari": "South",
    "Lviv": "East",
    "Cork": "West",
}


def write(rows: int) -> list[Path]:
    pick, folder = random.Random(0), Path("output")
    orders = [
        (f"A{n:06}", f"C{pick.randrange(rows):06}", pick.randrange(100, 50_000) / 100) for n in range(rows)
    ]
    customers = [(f"C{n:06}", f"c{n}@example.com", pick.choice(list(CITIES))) for n in range(rows)]
    tables = {
        "orders.csv": [("order", "customer", "amount"), *orders],
        "customers.csv": [("customer", "email", "city"), *customers],
        "regions.csv": [("city", "region"), *CITIES.items()],
    }
    folder.mkdir(exist_ok=True)
    for name, lines in tables.items():
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(lines)
    return [folder / name for name in tables]
