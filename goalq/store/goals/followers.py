"""Finds follow-ups. Each is indexed under the goal that it follows, and under its conversation."""

from goalq.redis_keys import key
from goalq.store import metadata_index
from goalq.store.archive.stubs import bucket_of
from goalq.store.records import GoalRecord
from goalq.store.store import Store


def of_goal(store: Store, goal: GoalRecord) -> list[str]:
    """Return the goals that follow this one and are still kept, oldest first."""
    indexed = tagged(store, metadata_index.follows_tag(goal.tenant, goal.id), goal.rank)
    # goalq 0.2 and earlier listed them in the goal's own state.
    return [each for each in goal.followed_by if each not in indexed and exists(store, each)] + indexed


def tagged(store: Store, tag: str, after: str = "") -> list[str]:
    """Return the goals with this tag that arrived after the rank `after`, oldest first."""
    name, prefix = metadata_index.source_of(tag)
    bounds = f"({prefix}{after}".encode(), f"({prefix}".encode() + b"\xff"
    members = store.read(lambda redis: redis.zrangebylex(name, *bounds))
    return [member.decode().partition(":")[2] for member in members]


def newest(store: Store, tag: str, most: int) -> list[str]:
    """Return the goals with this tag that arrived last, newest first."""
    name, prefix = metadata_index.source_of(tag)
    bounds = f"({prefix}".encode() + b"\xff", f"({prefix}".encode()
    members = store.read(lambda redis: redis.zrevrangebylex(name, *bounds, start=0, num=most))
    return [member.decode().partition(":")[2] for member in members]


def exists(store: Store, goal_id: str) -> bool:
    """Whether a goal is kept, in Redis or in the archive."""
    return any(
        store.snapshot(
            lambda redis: [redis.exists(key("goal", goal_id)), redis.hexists(bucket_of(goal_id), goal_id)]
        )
    )
