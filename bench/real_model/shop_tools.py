"""The tools of a small shop. Their figures are in no model's memory, so a right answer needs the calls."""

import time

import goalq

LOOKUP_SECONDS = 1.0
"""Each look-up takes as long as a slow web service, so that steps which run together overlap clearly."""

PRICES = {"kettle": 47, "toaster": 38, "lamp": 26, "blender": 89, "茶壶": 136, "台灯": 217}
STOCK = {"kettle": 14, "toaster": 31, "lamp": 58, "blender": 9, "茶壶": 23, "台灯": 65}
DISTANCES = {"leeds": 312, "bristol": 187, "glasgow": 649, "杭州": 176, "南京": 303}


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


def _look_up(table: dict[str, int], name: str) -> int:
    time.sleep(LOOKUP_SECONDS)
    key = name.strip().lower()
    for known in (key, key.removesuffix("s")):
        if known in table:
            return table[known]
    raise LookupError(f"{name!r} is not known. The choices are: {', '.join(table)}.")
