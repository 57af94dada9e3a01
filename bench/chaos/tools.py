"""The workers' tools. Each call writes to the ledger, and returns a receipt that no other call has."""

import json
import os
import random
import time
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from uuid import uuid4

import goalq
from bench.chaos import ledger
from tests.strategies.scripts import catalogue, price

__all__ = ["catalogue", "price"]

PACE_VARIABLE = "CHAOS_CALL_SECONDS"
# In the ledger, this and a step's id name the undo of that step.
UNDO = "undo:"

_entry: ContextVar[dict[str, str]] = ContextVar("entry")


@goalq.around_tool_call
def keep_ledger(call: Any) -> Iterator[None]:
    step = UNDO * call.tool.startswith("undo_") + call.step_id
    names = {"goal": call.goal_id, "step": step, "name": call.tool, "key": call.idempotency_key}
    _entry.set(entry := {**names, "receipt": f"receipt-{uuid4().hex}"})
    ledger.write_as_worker("began", **entry)
    try:
        yield
    finally:
        ledger.write_as_worker("ended", **entry)


def work() -> str:
    """Take some time, and return the call's receipt."""
    time.sleep(random.uniform(0.5, 1.5) * float(os.environ[PACE_VARIABLE]))
    return _entry.get()["receipt"]


def take_effect(**arguments: str) -> str:
    """Have an effect in the middle of the call, so that a kill may fall on either side of it."""
    return _request("effect", arguments)


def take_keyed_effect(**arguments: str) -> str:
    """The same, at a service that honours the call's idempotency key."""
    return _request("keyed", arguments)


def _request(kind: str, arguments: dict[str, str]) -> str:
    work()
    ledger.write_as_worker(kind, **_entry.get(), args=json.dumps(arguments))
    return work()


@goalq.tool(effect="read")
def look(topic: str) -> str:
    """Read something."""
    return work()


@goalq.tool(effect="idempotent")
def save(topic: str) -> str:
    """Write something that may be written twice."""
    return work()


@goalq.tool
def send(topic: str) -> str:
    """Send an email."""
    return take_effect(topic=topic)


@goalq.tool(approval=True)
def pay(topic: str) -> str:
    """Move money."""
    return take_effect(topic=topic)


@goalq.tool(effect="read")
def broken(topic: str) -> str:
    """Always fail."""
    raise ValueError(f"the source is gone: {work()}")


@goalq.tool(effect="read", retries=1)
def flaky(topic: str) -> str:
    """Fail the first time."""
    tried = Path(f"tried-{_entry.get()['key']}")
    if not tried.exists():
        tried.touch()
        raise ValueError("the source is busy")
    return work()
