"""The demo's tools, and the script that stands in for its model."""

import json
import time

import goalq
from goalq.testing import Call, Request, ScriptedModel, call

GOAL = "What will two nights in Hangzhou cost from Shanghai, and should I pack an umbrella?"


@goalq.tool(effect="read", retries=0)
def train_fare(to: str) -> int:
    """The return fare by train, in yuan."""
    time.sleep(0.5)
    raise ConnectionError("The railway's booking service is down.")


@goalq.tool(effect="read")
def coach_fare(to: str) -> int:
    """The return fare by coach, in yuan."""
    time.sleep(0.5)
    return 136


@goalq.tool(effect="read")
def hotels(city: str) -> dict[str, int]:
    """Each hotel's price for a night, in yuan."""
    time.sleep(1.0)
    return {"Lakeside Inn": 420, "Tea Hill House": 310, "Canal Hotel": 365}


@goalq.tool(effect="read")
def rain_chance(city: str) -> int:
    """The chance of rain this weekend, in percent."""
    time.sleep(1.4)
    return 70


TOOLS = (train_fare, coach_fare, hotels, rain_chance)

_PLAN = [
    {"id": "fare", "tool": "train_fare", "args": {"to": "Hangzhou"}},
    {"id": "hotel", "task": "Find the cheapest hotel in Hangzhou"},
    {"id": "weather", "tool": "rain_chance", "args": {"city": "Hangzhou"}},
    {"id": "total", "tool": "calculator", "args": {"expression": "${fare} + 2 * ${hotel.price}"}},
    {"id": "advice", "task": "Sum up the trip", "depends_on": ["hotel", "weather", "total"]},
]
_PATCH = [{"id": "fare", "tool": "coach_fare", "args": {"to": "Hangzhou"}}]
_ADVICE = "Two nights at Tea Hill House and the coach cost 756 yuan. Rain is 70% likely: pack an umbrella."


def scripted_model() -> ScriptedModel:
    """Return the model that plans, works and replans in the demo."""
    return ScriptedModel(planner={"steps": _PLAN}, replanner={"steps": _PATCH}, step=_step)


def _step(request: Request) -> Call | str:
    if request.step == "advice":
        return _ADVICE
    if not request.observations:
        return call("hotels", city="Hangzhou")
    prices = json.loads(request.observations[-1])
    name = min(prices, key=prices.get)
    return json.dumps({"name": name, "price": prices[name]})
