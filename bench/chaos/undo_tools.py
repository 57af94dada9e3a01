"""The tools that have an undo. In the ledger, the undo of the step `a` is the step `undo:a`."""

import time
from pathlib import Path

import goalq
from bench.chaos.tools import take_effect, take_keyed_effect

# The undo of this step does nothing the first time, so that a person is asked.
STUBBORN = "stubborn"


def _give_back(topic: str) -> str:
    tried = Path(f"tried-{goalq.current_call().idempotency_key}")
    if topic == STUBBORN and not tried.exists():
        tried.touch()
        raise goalq.NothingHappened("the service is busy")
    return take_effect(topic=topic)


@goalq.tool(undo=_give_back)
def reserve(topic: str) -> str:
    """Set something aside."""
    return take_effect(topic=topic)


@goalq.tool(effect="idempotent", undo=_give_back)
def authorise(topic: str) -> str:
    """Set money aside, at a service that honours idempotency keys."""
    return take_keyed_effect(topic=topic)


@goalq.tool(effect="idempotent", undo=_give_back)
def dawdle(topic: str) -> str:
    """Set something aside, slowly enough to outlast a failure beside it."""
    time.sleep(goalq.current_call().metadata["dawdle_seconds"])
    return take_keyed_effect(topic=topic)
