"""The doubts that were raised about a goal's plans and calls."""

import json
from collections.abc import Mapping

from goalq.goal.doubts import Doubt
from goalq.redis_keys import key
from goalq.store.goals.reader import read_one
from goalq.store.store import Store


def parse(stored: Mapping[bytes, bytes]) -> list[Doubt]:
    """Return the doubts in a goal's hash of them, oldest first."""
    lines = sorted((value.split(b"\n", 1) for value in stored.values()), key=lambda line: int(line[0]))
    return [Doubt.model_validate(doubt) for _, doubts in lines for doubt in json.loads(doubts)]


def unserved_asks(store: Store, goal_id: str) -> list[str]:
    """Read the asks that a planner listed and left without a step."""
    doubts = parse(read_one(store, goal_id, lambda redis: redis.hgetall(key("doubts", goal_id))))
    return list(dict.fromkeys(doubt.ask for doubt in doubts if doubt.ask and doubt.outcome == "unanswered"))
