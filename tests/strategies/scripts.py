"""One goal for each strategy, with a model that decides from the request alone and so survives crashes.

    with ScriptedModel(reply) as model:     # and workers with `--tools tests/strategies/scripts.py`
        goal = client.submit(**CASES["tree"].fields).wait(60)
        assert goal.answer == CASES["tree"].answer

Each answer is computed from the results that the model is shown, so a lost or misplaced one changes it.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import goalq
from goalq.testing import call

PRICES = {"tea": 4, "coffee": 6, "milk": 2, "sugar": 1}


@goalq.tool(effect="read")
def price(item: str) -> int:
    """Look up an item's price."""
    return PRICES[item]


@goalq.tool(effect="read")
def catalogue() -> list[str]:
    """List the items. One of them has no price."""
    return ["tea", "coffee", "unobtainium", "milk", "sugar"]


TOOLS = (price, catalogue)


def after(title, request):
    """The first line of the prompt's last section of that title."""
    return re.findall(rf"^{title}:\s*(.*)", request.text, re.MULTILINE)[-1]


def work(request):
    """Does the tasks "Price ITEM" and "Add NUMBERS"."""
    verb, *words = after("Your task", request).split()
    if verb == "Price":
        return request.observations[-1] if request.observations else call("price", item=words[0])
    return str(sum(map(int, words)))


def lookup(item):
    return {"id": item, "tool": "price", "args": {"item": item}}


def priced(item):
    return {"id": item, "task": f"Price {item}"}


def added(*names):
    return {"id": "sum", "task": "Add " + " ".join(f"${{{name}}}" for name in names)}


def coarse(name):
    return {"id": name, "task": f"Cost the {name}", "expand": True}


def planning(plans):
    """A planner that knows each plan by the id of its step, which is None for the goal's own."""
    return lambda request: {"steps": plans[request.step]}


def react(request):
    if not request.observations:
        return [call("price", item="tea"), call("price", item="coffee")]
    return call("price", item="milk") if request.turn == 1 else str(sum(map(int, request.observations)))


def revise_progress(request):
    if "progressive:sum" not in request.text:
        return {"steps": [priced("milk"), added("tea", "coffee", "milk")]}
    return {"answer": re.search(r"- progressive:sum .*: (\d+)", request.text)[1]}


def drafts(request):
    return re.findall(r"Tea is (?:very )*good", request.text)


def generate(request):
    return drafts(request)[-1].replace("is", "is very") if "Stronger" in request.text else "Tea is good"


def criticise(request):
    return {"accept": drafts(request)[-1].count("very") == 2, "feedback": "Stronger"}


def thoughts(request, title="Thoughts"):
    return "".join(json.loads(after(title, request)))


def propose(request):
    return ["a", "b", "c"]


def scoring(scores):
    def evaluate(request):
        score = scores.get(thoughts(request), 0.1)
        return {"score": score, "solved": score == 1}

    return evaluate


def follow(request):
    return "".join(json.loads(re.search(r"do the task: (\[.*\])", request.text)[1]))


@dataclass(frozen=True)
class Case:
    fields: dict[str, Any]
    """The keywords of `submit`, with the goal's text."""
    roles: dict[str, Any]
    answer: Any
    calls: int
    """The model calls of a run in which nothing is interrupted."""

    def reply(self, request):
        return self.roles[request.role](request)


def _case(name, answer, calls, roles, **fields):
    return name, Case({"goal": f"Case <{name}>", **fields}, roles, answer, calls)


_FLAT = {None: [lookup("tea"), priced("coffee"), priced("milk"), added("tea", "coffee", "milk")]}
_MIXED = {
    None: [lookup("tea"), coarse("extras"), added("tea", "extras")],
    "extras": [priced("milk"), lookup("sugar"), added("milk", "sugar")],
}
_LAYERED = {
    None: [coarse("drinks"), priced("sugar"), added("drinks", "sugar")],
    "drinks": [lookup("tea"), coarse("latte"), added("tea", "latte")],
    "drinks:latte": [priced("coffee"), lookup("milk"), added("coffee", "milk")],
}
_FIRST_FEW = {"progressive": [lookup("tea"), priced("coffee")]}
_EACH = [
    {"id": "items", "tool": "catalogue"},
    {"id": "prices", "tool": "price", "args": {"item": "${item}"}, "for_each": "${items}", "min_success": 4},
    {"id": "doubled", "task": "Add ${item} ${item}", "for_each": "${prices}", "min_success": 4},
]


# The best first thought leads nowhere, so a greedy search would miss both solutions.
_SEARCH = {"proposer": propose, "evaluator": scoring({"a": 0.9, "b": 0.8, "bc": 1}), "step": follow}
_DEAD_END = {**_SEARCH, "reflector": lambda request: f"Nothing follows from {thoughts(request)}."}

CASES = dict(
    [
        _case("auto", "7", 6, {"planner": planning(_MIXED), "step": work}),
        _case("react", "12", 3, {"step": react}, strategy="react"),
        _case("plan", "12", 6, {"planner": planning(_FLAT), "step": work}, strategy="plan"),
        _case(
            "hierarchical", "13", 10, {"planner": planning(_LAYERED), "step": work}, strategy="hierarchical"
        ),
        _case(
            "progressive",
            "12",
            8,
            {"planner": planning(_FIRST_FEW), "reviser": revise_progress, "step": work},
            strategy="progressive",
        ),
        _case(
            "reflect",
            "Tea is very very good",
            6,
            {"generator": generate, "critic": criticise},
            strategy="reflect",
        ),
        _case("tree", "bc", 13, _SEARCH, strategy="tree"),
        _case("lats", "bc", 14, _DEAD_END, strategy="tree", strategy_options={"policy": "lats", "beam": 1}),
        _case("for_each", ["8", "12", "4", "2"], 4, {"step": work}, plan={"steps": _EACH}),
    ]
)


def reply(request):
    """Plays every case, each known by its goal's text."""
    return CASES[re.search(r"Case <(\w+)>", request.text)[1]].reply(request)
