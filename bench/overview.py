"""How long the Overview takes to open in Chromium, and the list behind one of its links.

python -m bench.overview [GOALS] [SCREENSHOT_FOLDER]
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from goalq import Client
from goalq.settings import Settings
from goalq.store.scripting import scripts
from tests.support.redis_server import RedisServer
from tests.web.harness import chromium, served

DAYS, CUSTOMERS, SLICE, TRIES = 30, 2000, 1000, 5
TARGET_SECONDS = 1
WIDTHS = {"desktop": 1280, "phone": 390}


def fill(client: Client, goals: int) -> None:
    handle = client.submit("Refund order A-1")
    handle.cancel()
    script = scripts.with_library(Path(__file__).with_suffix(".lua").read_text(encoding="utf-8"))
    for first in range(1, goals, SLICE):
        last = min(first + SLICE, goals) - 1
        args = {"id": handle.id, "first": first, "last": last, "days": DAYS, "customers": CUSTOMERS}
        client.store.redis.eval(script, 0, json.dumps(args))


def main(goals: int, pictures: Path | None) -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        Client(redis.url, settings=Settings()) as client,
    ):
        fill(client, goals)
        size = sum(redis.client.memory_usage(name, 0) for name in redis.client.keys("goalq:*:usage:*"))
        print(
            f"{goals:,} goals over {DAYS} days, of {CUSTOMERS:,} customers: totals take {size / 1e6:.1f} MB"
        )
        medians = []
        with served(client.settings) as address, chromium() as browser:
            for name, width in WIDTHS.items():
                opened, listed = [], []
                for _ in range(TRIES):
                    with browser.new_context(viewport={"width": width, "height": 900}) as context:
                        page, start = context.new_page(), time.monotonic()
                        page.goto(f"{address}#/overview", wait_until="commit")
                        page.get_by_text(f"{goals:,} goals", exact=True).wait_for()
                        opened.append(time.monotonic() - start)
                        if pictures:
                            page.screenshot(path=pictures / f"overview-{name}.png", full_page=True)
                        start = time.monotonic()
                        page.get_by_role("link", name="budget_exhausted").click()
                        page.locator("table.goals").wait_for()
                        listed.append(time.monotonic() - start)
                medians.append(statistics.median(opened))
                print(f"{name}: opens in {medians[-1]:.2f} s, a list in {statistics.median(listed):.2f} s")
    return max(medians) < TARGET_SECONDS


if __name__ == "__main__":
    count, *rest = sys.argv[1:] or ["100000"]
    sys.exit(not main(int(count), Path(rest[0]) if rest else None))
