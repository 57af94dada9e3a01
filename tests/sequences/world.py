"""The tools and the model that the goals use, and the ledger of all that they and the user really did."""

import re
import threading
from collections import Counter, defaultdict
from typing import NamedTuple

import goalq
from goalq.testing import call

MOST_HELD = 3


class Line(NamedTuple):
    """`what` is start, end, raise, undo or model for a step, or else something that the user did."""

    what: str
    goal: str
    step: str | None = None
    tool: str | None = None
    item: str | None = None
    key: str | None = None


class World:
    def __init__(self):
        self._changed = threading.Condition()
        self.reset()

    def reset(self):
        self.lines, self.failures = [], Counter()
        self.held = defaultdict(set)
        """By goal: the items of its slow calls that are under way."""

    def note(self, what, item):
        now = goalq.current_call()
        self.lines.append(Line(what, now.goal_id, now.step_id, now.tool, item, now.idempotency_key))

    def run(self, item, *, slow=False, fails=False):
        self.note("start", item)
        goal = goalq.current_call().goal_id
        with self._changed:
            if slow and sum(map(len, self.held.values())) < MOST_HELD:
                self.held[goal].add(item)
                self._changed.wait_for(lambda: item not in self.held[goal])
        self.note("raise" if fails else "end", item)
        if fails:
            raise ValueError(f"{item} is down")
        return item

    def holding(self):
        with self._changed:
            return sorted((item, goal) for goal, items in self.held.items() for item in items)

    def release(self, item, goal):
        with self._changed:
            self.held[goal].discard(item)
            self._changed.notify_all()


world = World()


def reverse(item):
    world.note("undo", item)


@goalq.tool(undo=reverse)
def pay(item: str):
    """Pay."""
    return world.run(item)


@goalq.tool(undo=reverse, approval=True)
def pay_much(item: str):
    """Pay, if a person agrees."""
    return world.run(item)


@goalq.tool(undo=reverse)
def pay_slowly(item: str):
    """Pay, and return when the user's sequence says so."""
    return world.run(item, slow=True)


@goalq.tool(effect="idempotent", undo=reverse)
def book(item: str):
    """Book."""
    return world.run(item)


@goalq.tool
def mail(item: str):
    """Mail, which nothing undoes."""
    return world.run(item)


@goalq.tool(effect="read")
def look(item: str):
    """Look up, which fails the first time."""
    world.failures[item] += 1
    return world.run(item, fails=world.failures[item] == 1)


TOOLS = {tool.name: tool for tool in (pay, pay_much, pay_slowly, book, mail, look)}


def reply(request):
    """A task reads its conversation, pays for its item, and ends. No reply quotes another goal."""
    if request.role != "step":
        return "Done"
    world.lines.append(Line("model", request.goal_id, request.step, item=str(request.turn)))
    item = re.findall(rf"As {request.step}, pay for (\S+) now", request.text)[-1]
    return [call("read_result", name="$conversation"), call("pay", item=item), "Paid"][min(request.turn, 2)]
