"""The goals of a run, each with its model's script and with what it must come to."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from goalq.testing import call
from goalq.testing.scripted_wire import Reply, Request
from tests.engine.graphs import random_graph
from tests.strategies.scripts import CASES

Step = dict[str, Any]

ANSWER = "All is done."
# The person approves every payment but this step's.
REJECTED = "bribe"
# A task step that every plan has. It looks something up, sends an email and reports.
LETTER = "letter"
_TURNS = 3


@dataclass(frozen=True)
class Errand:
    kind: str
    fields: dict[str, Any]
    reply: Callable[[Request], Reply]
    answer: Any
    model_calls: int
    effects: frozenset[str] = frozenset()
    """The steps that must have had their unsafe effect, once."""


def step(name: str, tool: str, *after: str) -> Step:
    action = {"task": f"Write {name}"} if tool == "task" else {"tool": tool, "args": {"topic": name}}
    return {"id": name, "depends_on": list(after), **action}


def errand(kind: str, steps: list[Step], *, planned: bool) -> Errand:
    """The plan gets two more last steps, so that it needs an `answer` call."""
    steps = [*steps, step(LETTER, "task"), step("filed", "save", steps[-1]["id"])]
    tools = {each["id"]: each.get("tool", "task") for each in steps}
    repairs = [
        step(each["id"], "look", *each["depends_on"]) for each in steps if each.get("tool") == "broken"
    ]
    roles = {"planner": {"steps": steps}, "replanner": {"steps": repairs}, "answer": ANSWER}
    return Errand(
        kind,
        {"goal": f"An errand: {kind}", **({} if planned else {"plan": {"steps": steps}})},
        lambda request: _write(request) if request.role == "step" else roles[request.role],
        ANSWER,
        planned + _TURNS * list(tools.values()).count("task") + len(repairs) + 1,
        frozenset(name for name, tool in tools.items() if tool in ("task", "send", "pay")) - {REJECTED},
    )


def _write(request: Request) -> Reply:
    turns: list[Reply] = [call("look", topic=request.step), call("send", topic=request.step), "Sent."]
    return turns[min(request.turn, _TURNS - 1)]


def _graph(rng: random.Random) -> list[Step]:
    tools = ["look", "look", "save", "send", "send", "task", "flaky"]
    return [step(name, rng.choice(tools), *after) for name, after in random_graph(rng, 7).items()]


def _ending_in(tool: str, rng: random.Random) -> list[Step]:
    steps = _graph(rng)
    return [*steps, step(tool, tool, rng.choice(steps)["id"])]


def mix(rng: random.Random) -> Iterator[Errand]:
    """Every kind in turn, for ever."""
    strategies = cycle(CASES.items())
    while True:
        yield errand("planned", _graph(rng), planned=True)
        yield errand("given plan", _graph(rng), planned=False)
        yield errand("replan", _ending_in("broken", rng), planned=rng.random() < 0.5)
        bribe = {**step(REJECTED, "pay"), "optional": True}
        yield errand("approvals", [bribe, *_ending_in("pay", rng)], planned=False)
        for name, case in (next(strategies) for _ in range(3)):
            yield Errand(name, case.fields, case.reply, case.answer, case.calls)
