"""How long a goal takes to match among 1,000 templates, and how that grows with the goal's length.

python -m bench.template_matching
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from goalq.goal.spec import GoalSpec
from goalq.serialization.json_codec import dumps
from goalq.store.store import Store
from goalq.store.templates import PER_TENANT, TemplateRepository
from goalq.template.parse import parse_template
from tests.support.redis_server import RedisServer

TARGET_MS = 5
WORDINGS = (
    "Refund order <a> in shop N",
    "<a> asks for report N",
    "给订单<a>退款到N号店",
    "Tell desk N '<a>'",
)
GOALS = {
    "a match": ("Refund order A-17 in shop 996", "t996"),
    "a match that starts with a slot": ("Kim asks for report 997", "t997"),
    "a match in Chinese": ("给订单A-17退款到998号店", "t998"),
    "a near miss": ("Refund order A-17 in shop 996 and tell Kim", None),
}
LONG = {
    "words": ("Refund order ", "A-1-"),
    "an open quote": ("Tell desk 999 '", "a "),
    "Chinese": ("给订单", "退款"),
}
LENGTHS = (1_000, 10_000, 100_000)


def template(number: int) -> dict:
    wording = WORDINGS[number % len(WORDINGS)].replace("<a>", "${params.a}").replace("N", str(number))
    step = {"id": "a", "tool": "act", "args": {"on": "${params.a}"}}
    return {"matches": [wording], "params": {"a": "string"}, "steps": [step]}


def median_ms(work: Callable[[], object], rounds: int = 50) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure(templates: TemplateRepository) -> float:
    """Print the time of all that a worker does to find a goal's plan, and return the longest."""
    print(f"  after a change, once: {median_ms(templates.wordings, 1):.0f} ms")
    times = []
    for label, (goal, name) in GOALS.items():
        match = partial(templates.match, GoalSpec(goal=goal))
        assert (match() or [None])[0] == name, label
        times.append(median_ms(match))
        print(f"  {label}: {times[-1]:.2f} ms")
    return max(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        store, files = Store(redis.url), Path(folder, "templates")
        saved = TemplateRepository(store, "saved")
        files.mkdir()
        for number in range(PER_TENANT):
            saved.put(parse_template(template(number), f"t{number}"))
            (files / f"t{number}.json").write_text(dumps(template(number)), encoding="utf-8")
        print("Saved in Redis")
        longest = measure(saved)
        for label, (start, filler) in LONG.items():
            goals = (GoalSpec(goal=(start + filler * length)[:length]) for length in LENGTHS)
            times = ", ".join(f"{median_ms(partial(saved.match, goal), 10):.2f}" for goal in goals)
            print(f"  {label}, at {LENGTHS} characters: {times} ms")
        print("Files in a folder, each of which is checked for a change")
        longest = max(longest, measure(TemplateRepository(store, "files", files)))
    sys.exit(longest >= TARGET_MS)


if __name__ == "__main__":
    main()
