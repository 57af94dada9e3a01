"""The log of what people did to a goal. The script that makes a change also logs it."""

import json
from typing import Any

from goalq.goal import Decision, DecisionAction
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.goals.reader import read_goal
from goalq.store.records import GoalRecord, moment
from goalq.store.store import Store


def log_entry(action: DecisionAction, by: str, **details: Any) -> str:
    """Return the `decision` argument of a script. `details` are other fields of `Decision`."""
    return dumps({"action": action, "by": by, **{k: v for k, v in details.items() if v is not None}})


def of_goal(store: Store, goal: GoalRecord) -> list[Decision]:
    """Read the goal's decisions, oldest first. A goal that has none costs no round trip."""
    return [decision for decision, _ in with_details(store, goal)]


def with_details(store: Store, goal: GoalRecord) -> list[tuple[Decision, dict[str, Any]]]:
    """Read each decision with all that was logged of it, such as the steps that an edit wrote."""
    fields = [f"decision:{number}" for number in range(1, goal.decisions + 1)]
    if not fields:
        return []
    (stored,) = read_goal(store, goal.id, lambda redis: redis.hmget(key("goal", goal.id), fields))
    return [_parse(entry) for entry in stored if entry]


def _parse(entry: bytes) -> tuple[Decision, dict[str, Any]]:
    at, version, fields = entry.split(b"\n", 2)
    details = json.loads(fields)
    return Decision(at=moment(int(at)), plan_version=int(version), **details), details


def show_with_plan(store: Store, goal_id: str, lines: list[str]) -> None:
    """Tell whoever approves the goal's plan these things too, if it waits for that."""
    if lines:
        store.run("show_with_plan", {"goal": goal_id, "lines": lines})
