"""The one way to read a goal's own keys."""

from collections.abc import Callable
from typing import Any

from goalq.store.store import Store


def read_goal(store: Store, goal_id: str, commands: Callable[[Any], object]) -> list[Any]:
    """Return the replies to the read commands that `commands` queues on one goal's keys, from one moment."""
    return store.snapshot(commands)
