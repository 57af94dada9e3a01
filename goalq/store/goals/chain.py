"""The goals that a goal follows: its conversation so far."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from goalq.errors import NotFound
from goalq.goal import Conversation, Turn
from goalq.redis_keys import key
from goalq.store import metadata_index
from goalq.store.archive import goals as archived
from goalq.store.archive.stubs import Stub, bucket_of
from goalq.store.goals import followers, messages, queries, results
from goalq.store.goals.reader import read_goal
from goalq.store.records import GoalRecord, moment
from goalq.store.store import Store

MAX_GOALS = 200


@dataclass(frozen=True)
class Chain:
    """Goals that follow one another, oldest first."""

    goals: list[GoalRecord]
    whole: bool
    """False if it starts earlier, with goals that are gone or are more than MAX_GOALS back."""


@dataclass(frozen=True)
class Link:
    """A goal's place in its conversation."""

    goal: GoalRecord
    follows: str | None

    @property
    def conversation(self) -> str:
        """The tag of its conversation's follow-ups."""
        return self.goal.conversation or metadata_index.conversation_tag(self.goal.tenant, self.goal.id)


def ending_with(store: Store, goal_id: str, tenant: str) -> Chain:
    """Return the goal and those before it, in a round trip each. Raises NotFound for the goal itself."""
    goals: dict[str, GoalRecord] = {}
    wanted: str | None = goal_id
    cut = False
    # The id of an expired goal can be used again, which could close a circle.
    while wanted and wanted not in goals and len(goals) < MAX_GOALS:
        try:
            found = link(store, wanted, tenant)
            goals[wanted], wanted, cut = found.goal, found.follows, found.goal.start_erased
        except NotFound:
            if not goals:
                raise
            break
    return Chain(list(goals.values())[::-1], whole=wanted is None and not cut)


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


def all_with(store: Store, goal_id: str, tenant: str) -> list[GoalRecord]:
    """Return every goal of this one's conversation that is kept, on all its branches, newest first."""
    found: dict[str, GoalRecord] = {}
    pending, tags = [goal_id], set()
    for each in pending:
        if each not in found and (place := link_if_kept(store, each, tenant)):
            found[each] = place.goal
            pending += filter(None, (place.follows, *followers.of_goal(store, place.goal)))
            pending += [] if place.conversation in tags else followers.tagged(store, place.conversation)
            tags.add(place.conversation)
    return sorted(found.values(), key=lambda goal: goal.rank, reverse=True)


def others_with(store: Store, own: Link) -> tuple[str, list[GoalRecord]]:
    """Return the id of the conversation's newest follow-up, or "", and its other goals, oldest first.

    Those are the goals that this one follows and the newest on any branch, up to MAX_GOALS of each.
    """
    goal = own.goal
    newest = followers.newest(store, own.conversation, MAX_GOALS)
    pending, found = [*filter(None, [own.follows]), *newest], {goal.id: goal}
    while pending and len(found) <= 2 * MAX_GOALS:
        if (each := pending.pop(0)) not in found and (place := link_if_kept(store, each, goal.tenant)):
            found[each] = place.goal
            pending += filter(None, [place.follows])
    del found[goal.id]
    return next(iter(newest), ""), sorted(found.values(), key=lambda other: other.rank)


def link(store: Store, goal_id: str, tenant: str) -> Link:
    """Read a goal's place, without fetching its document if it is archived. Raises NotFound."""
    field = goal_id.encode(errors="replace")
    (state, spec), line = store.snapshot(
        lambda redis: [
            redis.hmget(key("goal", goal_id), "state", "spec"),
            redis.hget(bucket_of(goal_id), field),
        ]
    )
    stub = Stub.parse(goal_id, line) if line else None
    if stub and stub.tenant == tenant:
        return _archived_link(store, stub)
    return Link(queries.checked(state, goal_id, tenant), json.loads(spec).get("follows"))


def link_if_kept(store: Store, goal_id: str, tenant: str) -> Link | None:
    """`link`, or None if the goal is gone, or the archive has lost it."""
    with suppress(NotFound):
        return link(store, goal_id, tenant)
    return None


def _newest_follower(store: Store, goal: GoalRecord) -> GoalRecord | None:
    links = (link_if_kept(store, each, goal.tenant) for each in reversed(followers.of_goal(store, goal)))
    return next((found.goal for found in links if found), None)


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


@lru_cache(maxsize=4096)
def _archived_link(store: Store, stub: Stub) -> Link:
    """An archived goal does not change while its stub is the same."""
    if (summary := archived.summary(store, stub)) is None:
        raise NotFound(f"The archive's {stub.summary}, the summary of goal {stub.id}, is missing or damaged.")
    return Link(GoalRecord.model_validate_json(summary.state), json.loads(summary.spec).get("follows"))
