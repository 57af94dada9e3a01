"""The tools of a small shop. Their figures are in no model's memory, so a right answer needs the calls.

A goal's metadata, which no model sees, injects failures. With `outage=lamp` the goal's first look-up of
the lamp fails. With `renamed=lamp` every one does, and the error gives the name that works.
"""

import time
from typing import TypeVar

import goalq

LOOKUP_SECONDS = 1.0
"""Each look-up takes as long as a slow web service, so that steps which run together overlap clearly."""

PRICES = {"kettle": 47, "toaster": 38, "lamp": 26, "blender": 89, "茶壶": 136, "台灯": 217, "风扇": 94}
STOCK = {"kettle": 14, "toaster": 31, "lamp": 58, "blender": 9, "茶壶": 23, "台灯": 65, "风扇": 12}
DISTANCES = {"leeds": 312, "bristol": 187, "glasgow": 649, "杭州": 176, "南京": 303, "苏州": 108}
MADE_IN = {
    "kettle": "Leeds",
    "toaster": "Glasgow",
    "lamp": "Bristol",
    "blender": "Leeds",
    "茶壶": "杭州",
    "台灯": "南京",
    "风扇": "苏州",
}

T = TypeVar("T")

_had_outage: set[str] = set()


@goalq.tool(effect="read")
def unit_price(item: str) -> int:
    """Look up the price of one item."""
    return _look_up(PRICES, item)


@goalq.tool(effect="read")
def units_in_stock(item: str) -> int:
    """Look up how many units of an item are in stock."""
    return _look_up(STOCK, item)


@goalq.tool(effect="read")
def distance_km(city: str) -> int:
    """Look up the distance from the warehouse to a city."""
    return _look_up(DISTANCES, city)


@goalq.tool(effect="read")
def made_in(item: str) -> str:
    """Look up the city where an item is made."""
    return _look_up(MADE_IN, item)


@goalq.tool(effect="read")
def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b


@goalq.tool(effect="read")
def subtract(a: float, b: float) -> float:
    """Subtract b from a."""
    return a - b


@goalq.tool(effect="read")
def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


def _look_up(table: dict[str, T], name: str) -> T:
    time.sleep(LOOKUP_SECONDS)
    key = _after_failures(name.strip().lower())
    for known in (key, key.removesuffix("s")):
        if known in table:
            return table[known]
    raise LookupError(f"{name!r} is not known. The choices are: {', '.join(table)}.")


def _after_failures(key: str) -> str:
    call = goalq.current_call()
    names = (key, key.removesuffix("s"))
    if call.metadata.get("outage") in names and call.goal_id not in _had_outage:
        _had_outage.add(call.goal_id)
        raise ConnectionError("The service is busy. Try again.")
    renamed = call.metadata.get("renamed")
    if renamed in names:
        raise LookupError(f"{renamed!r} is now listed as '{renamed}-2'.")
    return renamed if renamed and key == f"{renamed}-2" else key
