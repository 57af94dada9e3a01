"""The goals that a goal follows: its conversation so far."""

import json
from contextlib import suppress
from dataclasses import dataclass

from goalq.errors import NotFound
from goalq.goal import Conversation, Turn
from goalq.redis_keys import key
from goalq.store.goals import messages, queries, results
from goalq.store.goals.reader import read_goal
from goalq.store.records import GoalRecord, moment
from goalq.store.store import Store

MAX_GOALS = 200


@dataclass(frozen=True)
class Chain:
    """Goals that follow one another, oldest first."""

    goals: list[GoalRecord]
    whole: bool
    """False if it starts earlier, with goals that have expired or are more than MAX_GOALS back."""


def ending_with(store: Store, goal_id: str, tenant: str) -> Chain:
    """Return the goal and those before it, in a round trip each. Raises NotFound for the goal itself."""
    goals: dict[str, GoalRecord] = {}
    wanted: str | None = goal_id
    # The id of an expired goal can be used again, which could close a circle.
    while wanted and wanted not in goals and len(goals) < MAX_GOALS:
        try:
            goals[wanted], wanted = _link(store, wanted, tenant)
        except NotFound:
            if not goals:
                raise
            break
    return Chain(list(goals.values())[::-1], whole=wanted is None)


def conversation(store: Store, goal_id: str, tenant: str) -> Conversation:
    """Return the requests, messages and answers of the goal's chain, going on by each newest follow-up."""
    found, turns = ending_with(store, goal_id, tenant), []
    for record in found.goals:
        with suppress(NotFound):
            turns.append(_turn(store, record.id, tenant))
    whole, last = found.whole and len(turns) == len(found.goals), found.goals[-1]
    for _ in range(MAX_GOALS):
        later = _newest_follower(store, last)
        if later is None or any(turn.id == later.id for turn in turns):
            break
        with suppress(NotFound):
            turns.append(_turn(store, later.id, tenant))
        last = later
    return Conversation(goals=turns, whole=whole)


def _newest_follower(store: Store, goal: GoalRecord) -> GoalRecord | None:
    for goal_id in reversed(goal.followed_by):
        with suppress(NotFound):
            return _link(store, goal_id, goal.tenant)[0]
    return None


def _turn(store: Store, goal_id: str, tenant: str) -> Turn:
    [(state, spec, answer)] = read_goal(
        store, goal_id, lambda redis: redis.hmget(key("goal", goal_id), "state", "spec", "answer")
    )
    record = queries.checked(state, goal_id, tenant)
    return Turn(
        id=goal_id,
        goal=json.loads(spec)["goal"],
        status=record.status,
        created_at=moment(record.created),
        messages=messages.of_goal(store, record),
        answer=results.load(store, goal_id, answer),
        error=record.error if record.ended else None,
    )


def _link(store: Store, goal_id: str, tenant: str) -> tuple[GoalRecord, str | None]:
    [(state, spec)] = read_goal(
        store, goal_id, lambda redis: redis.hmget(key("goal", goal_id), "state", "spec")
    )
    return queries.checked(state, goal_id, tenant), json.loads(spec).get("follows")
