"""Draws the README's screenshot from a real run: python -m tests.web.screenshot docs/images/goal.png"""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import goalq
from goalq.testing import ScriptedModel, call
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer
from tests.web.harness import chromium, goal_address, served

GOAL = "Order 88213 never arrived. Find out why, refund it if our policy allows, and tell the customer."
PLAN = [
    {"id": "order", "tool": "find_order", "args": {"number": 88213}},
    {"id": "parcel", "tool": "track_parcel", "args": {"code": "${order.parcel}"}},
    {"id": "policy", "task": "Find the rule for lost parcels", "depends_on": ["order"]},
    {"id": "history", "task": "Check for earlier refunds", "depends_on": ["order"]},
    {"id": "refund", "task": "Refund what the rule allows", "depends_on": ["parcel", "policy", "history"]},
    {"id": "reply", "task": "Write to the customer", "depends_on": ["refund"]},
]
PATCH = [
    {"id": "depot", "tool": "depot_scans", "args": {"code": "SF1402"}, "depends_on": ["order"]},
    {"id": "parcel", "task": "Tell from the scans if it is lost", "depends_on": ["depot"]},
]
CALLS = {
    "policy": call("search", query="lost parcel"),
    "history": call("search", query="refunds of order 88213"),
    "refund": call("refund", order=88213, amount=64.9, reason="Lost in transit: no scan for 12 days"),
}
PRICES = {"models": {"scripted": {"prices": {"input": 2.0, "output": 8.0}}}}


def after(seconds, value):
    time.sleep(seconds)
    return value


@goalq.tool(effect="read")
def find_order(number: int):
    """Look up an order."""
    return after(0.4, {"number": number, "total": 64.9, "parcel": "SF1402"})


@goalq.tool(effect="read", retries=0)
def track_parcel(code: str):
    """Ask the carrier where a parcel is."""
    raise ConnectionError(after(1.2, "The carrier's tracking service is down."))


@goalq.tool(effect="read")
def depot_scans(code: str):
    """List a parcel's scans at our depots."""
    return after(0.7, ["Left the depot 12 days ago"])


@goalq.tool(effect="read")
def search(query: str):
    """Search the help desk."""
    return after(0.5, "A parcel with no scan for 10 days counts as lost, and is refunded in full.")


@goalq.tool(approval=True)
def refund(order: int, amount: float, reason: str):
    """Pay money back."""
    return "refunded"


def reply(request):
    if request.role == "step":
        return after(0.6, "Done." if request.turn else CALLS.get(request.step, "It is lost."))
    return after(0.9, {"steps": PLAN if request.role == "planner" else PATCH})


@contextmanager
def shop(*more_tools, script=reply, **settings):
    """A client and the page's address. The model is scripted, and its price is made up."""
    tools = (find_order, track_parcel, depot_scans, search, refund, *more_tools)
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        ScriptedModel(script) as model,
        local_goalq(*tools, model=model, redis_url=redis.url, tables=PRICES, **settings) as client,
        served(client.settings) as address,
    ):
        yield client, address


def main(path):
    with shop(concurrency=2) as (client, address), chromium() as browser:
        # The first call to a model loads its libraries, which would pass for planning.
        client.submit("Warm up", plan={"steps": [{"id": "warm", "task": "Say hello"}]}).wait(60)
        page = browser.new_page(viewport={"width": 1320, "height": 1400})
        handle = client.submit(GOAL, metadata={"customer": "c_1042"})
        page.goto(address + goal_address(handle))
        page.locator(".tally").wait_for()
        page.locator(".wait").wait_for()
        height = page.locator("body").bounding_box()["height"]
        page.screenshot(path=path, clip={"x": 0, "y": 0, "width": 1320, "height": height})


if __name__ == "__main__":
    main(sys.argv[1])
