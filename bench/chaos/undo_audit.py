"""Holds a failed goal's undos, and the goals of each concurrency key, against the ledger."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from bench.chaos.goals import Errand
from bench.chaos.ledger import Ledger
from bench.chaos.tools import UNDO
from bench.chaos.undo_goals import SHIPPED
from goalq.goal import Goal

NOT_UNDONE = "writes neither undone nor shown as standing, or left for no reason"
WRONGLY_UNDONE = "undos out of order, unasked or of no write"
OVERLAP = "goals of one key that overlapped or swapped places"

Finding = tuple[str, str]


class Span(NamedTuple):
    """Where in the ledger the recorded calls of a goal with a key begin and end."""

    key: str
    goal: str
    first: int
    last: int


def undo_breaches(goal: Goal, errand: Errand, ledger: Ledger, *, blamed: bool) -> Iterator[Finding]:
    """Yield each broken rule, with what happened. That no effect is made twice is audited for all goals."""
    effects = ledger.of(goal.id, "effect")
    made = [line.step for line in effects if not line.step.startswith(UNDO)]
    undone = {line.step.removeprefix(UNDO): line.position for line in effects if line.step.startswith(UNDO)}
    standing = {effect.step: effect for effect in goal.standing}
    if list(undone) != [name for name in reversed(made) if name in undone]:
        yield WRONGLY_UNDONE, f"it made {made}, and undid {list(undone)}."
    if set(undone) != {effect.step for effect in goal.undone}:
        yield NOT_UNDONE, f"it undid {list(undone)}, and reports {[effect.step for effect in goal.undone]}."
    may_leave = blamed or errand.fields.get("undo") == "never" or ledger.of(goal.id, "left")
    for name in (name for name in made if name not in undone):
        if name not in standing or (standing[name].can_be_undone and not may_leave):
            yield NOT_UNDONE, f"the write of {name} stands."
    agreed = min((line.position for line in ledger.of(goal.id, "agreed")), default=len(ledger.lines))
    for name in made[: made.index(SHIPPED)] if SHIPPED in made else ():
        if undone.get(name, agreed) < agreed:
            yield WRONGLY_UNDONE, f"{name} was undone after the goods had shipped, with nobody's approval."


def overlaps(spans: Iterable[Span]) -> Iterator[Finding]:
    """`spans` are in the order in which their goals were submitted."""
    for earlier, later in pairwise(sorted(spans, key=lambda span: span.key)):
        if earlier.key == later.key and later.first < earlier.last:
            yield OVERLAP, f"Goal {later.goal} made a call before goal {earlier.goal} had made its last."
