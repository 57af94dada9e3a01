"""The goals of a run, each with its model's script and with what it must come to."""

import json
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from goalq.testing import call
from goalq.testing.scripted_model.protocol import Reply, Request
from tests.strategies.scripts import CASES
from tests.workers.graphs import random_graph

Step = dict[str, Any]

ANSWER = "All is done."
# The person approves every payment but this step's.
REJECTED = "bribe"
# A task step that every plan has. It looks something up, sends an email and reports.
LETTER = "letter"
# A code step, which returns the receipts of its reads: some one by one, and some at once.
CODE = "code"
READS = 7
_CODE = f"""receipts = [look(topic=f"page {{n}}") for n in range({READS - 3})]
receipts += parallel(look, [{{"topic": topic}} for topic in "ab"])
receipts + [look(topic=receipts[0])]"""
_TURNS = 3
_PIECE_SECONDS = 0.03
_FAULTY = {"id": "faulty", "tool": "no_such_tool"}


@dataclass(frozen=True)
class Errand:
    kind: str
    fields: dict[str, Any]
    reply: Callable[[Request], Reply]
    answer: Any
    model_calls: int | None
    """None if it depends on the workers that the goal meets."""
    effects: frozenset[str] = frozenset()
    """The steps that must have had their unsafe effect, once."""
    status: str = "completed"


def step(name: str, tool: str, *after: str) -> Step:
    action = {"task": f"Write {name}"} if tool == "task" else {"tool": tool, "args": {"topic": name}}
    return {"id": name, "depends_on": list(after), **action}


def errand(kind: str, steps: list[Step], drafts: int = 0, answer: Any = ANSWER) -> Errand:
    """`drafts` is how many tries the planner needs, at most two. With none, the plan comes with the goal."""
    tools = {each["id"]: each.get("tool", "task") for each in steps if "code" not in each}
    tasks = list(tools.values()).count("task")
    repairs = [
        step(each["id"], "look", *each["depends_on"]) for each in steps if each.get("tool") == "broken"
    ]
    roles: dict[str, Callable[[Request], Reply]] = {
        "planner": lambda request: _streamed(_draft(request, steps) if drafts > 1 else steps),
        "step": _write,
        "replanner": lambda _: {"steps": repairs},
        "answer": lambda _: ANSWER,
    }
    return Errand(
        kind,
        {"goal": f"An errand: {kind}", **({} if drafts else {"plan": {"steps": steps}})},
        lambda request: roles[request.role](request),
        answer,
        drafts + _TURNS * tasks + len(repairs) + (answer is ANSWER),
        frozenset(name for name, tool in tools.items() if tool in ("task", "send", "pay")) - {REJECTED},
    )


def with_letter(steps: list[Step]) -> list[Step]:
    """Two more last steps, one of them a task, so that the goal needs an `answer` call."""
    return [*steps, step(LETTER, "task"), step("filed", "save", steps[-1]["id"])]


def _draft(request: Request, steps: list[Step]) -> list[Step]:
    """Ends in a faulty step, until the model has been told of it."""
    return steps if _FAULTY["tool"] in request.text else [*steps, _FAULTY]


def _streamed(steps: list[Step]) -> Iterator[str]:
    """Slowly enough for the first steps to start, and for a fault to fall in the middle."""
    for index, each in enumerate(steps):
        yield ("," if index else '{"steps":[') + json.dumps(each)
        time.sleep(_PIECE_SECONDS)
    yield "]}"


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
        yield errand("planned", with_letter(_graph(rng)), drafts=1)
        yield errand("corrected plan", with_letter(_graph(rng)), drafts=2)
        yield errand("replan", with_letter(_ending_in("broken", rng)), drafts=rng.randrange(2))
        bribe = {**step(REJECTED, "pay"), "optional": True}
        code = {"id": CODE, "code": _CODE, "tools": ["look"]}
        yield errand("approvals and code", with_letter([bribe, *_ending_in("pay", rng), code]))
        for name, case in (next(strategies) for _ in range(3)):
            yield Errand(name, case.fields, case.reply, case.answer, case.calls)
