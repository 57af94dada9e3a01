"""Goals that fail after writes which can be undone. They come in pairs that share a concurrency key."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any
from uuid import uuid4

from bench.chaos.goals import Errand, step
from bench.chaos.undo_tools import STUBBORN

KIND = "undo and keys"
# A write with no undo. The owner approves the undo of what came before it, unless the goal is to be `left`.
SHIPPED = "shipped"

_PAID = [step("room", "reserve"), step("card", "authorise", "room")]
_SHIPS = [
    *_PAID,
    step(SHIPPED, "send", "card"),
    step("extra", "reserve", SHIPPED),
    step("end", "broken", "extra"),
]
_RACE = [*_PAID, step("slow", "dawdle", "card"), step("end", "broken", "card")]
_FIELDS: list[dict[str, Any]] = [
    {"plan": _RACE, "on_failure": "stop", "undo": "never"},
    {"plan": [*_PAID, step("end", "broken", "card")]},
    {"plan": _RACE, "on_failure": "stop"},
    {"plan": _SHIPS},
    {"plan": [step(STUBBORN, "reserve"), step("room", "reserve", STUBBORN), step("end", "broken", "room")]},
    {"plan": _SHIPS, "metadata": {"left": True}},
]


def pairs(dawdle_seconds: float) -> Iterator[list[Errand]]:
    """Each kind of failure in turn, for ever."""
    kinds = cycle(_FIELDS)
    while True:
        shared = {"goal": f"An errand: {KIND}", "concurrency_key": uuid4().hex, "max_replans": 0}
        shared["metadata"] = {"dawdle_seconds": dawdle_seconds}
        yield [Errand(KIND, shared | next(kinds), lambda _: "", None, 0, status="failed") for _ in range(2)]
