"""Goals whose writes race for a total that a policy caps, with their tool, policy and audit."""

import time
from collections.abc import Iterator

import goalq
from bench.chaos.goals import Errand, errand, step, with_letter
from bench.chaos.ledger import Ledger
from bench.chaos.tools import take_effect
from goalq.goal import Goal
from goalq.tools.policy import ProposedCall, Verdict

KIND = "a capped total"
PASSED = "caps passed, or writes denied below them"
RACERS, CAP = 6, 3
# Between reading the total and starting the write, so that the racers all read the same one.
_THINKING_SECONDS = 0.05


@goalq.tool
def spend(topic: str) -> str:
    """Spend one unit."""
    return take_effect(topic=topic)


@goalq.policy
def cap(call: ProposedCall) -> Verdict | None:
    if call.tool != spend.name:
        return None
    spent = sum(effect.tool == spend.name for effect in call.effects)
    time.sleep(_THINKING_SECONDS)
    return goalq.deny(f"{spent} are spent.") if spent >= CAP else None


def capped_errand() -> Errand:
    racers = [{**step(f"spend{number}", spend.name), "optional": True} for number in range(RACERS)]
    return errand(KIND, with_letter([*racers, step("after", "look")]))


def cap_breaches(goal: Goal, ledger: Ledger, *, blamed: bool) -> Iterator[tuple[str, str]]:
    spent = sum(line.name == spend.name for line in ledger.of(goal.id, "effect"))
    if spent > CAP or (spent < CAP and goal.status == "completed" and not blamed):
        yield PASSED, f"it spent {spent}, under a cap of {CAP}."
