"""A tenant's goals, newest first, a page at a time."""

from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel

from goalq import redis_keys
from goalq.errors import InvalidInput
from goalq.goal import GoalStatus, GoalSummary
from goalq.serialization.json_codec import as_text
from goalq.store import queries
from goalq.store.records import GoalRecord
from goalq.store.store import Store

ATTENTION = "attention"
"""In place of a status: the goals in which anything waits for a person, even if other steps run."""
MAX_LIMIT = 1000
# A filter on metadata looks at this many goals for one page, so that no request takes long.
SCAN_LIMIT = 5000


class Page(BaseModel):
    """One page of a list of goals."""

    goals: list[GoalSummary]
    next: str | None = None
    """Pass this as `after` for the next page. A page can be short, or empty, and still have one."""


def page(
    store: Store,
    tenant: str,
    status: str | None,
    metadata: Mapping[str, Any],
    limit: int,
    after: str | None,
    oldest_first: bool = False,
) -> Page:
    """Read one page of a tenant's goals, filtered by status and metadata."""
    statuses = (*get_args(GoalStatus), ATTENTION)
    if status is not None and status not in statuses:
        raise InvalidInput(f"The status {status!r} is not one of {', '.join(statuses)}.")
    if not 1 <= limit <= MAX_LIMIT:
        raise InvalidInput(f"The limit must be from 1 to {MAX_LIMIT}.")
    index, size = redis_keys.listed(tenant, status or "all"), max(limit + 1, 200 if metadata else 0)
    goals: list[GoalSummary] = []
    for _ in range(max(SCAN_LIMIT // size, 1)):
        ranks = _ranks(store, index, after, size, oldest_first)
        for rank, found in zip(ranks, _summaries(store, ranks), strict=True):
            if found and _matches(found, metadata):
                if len(goals) == limit:
                    return Page(goals=goals, next=after)
                goals.append(found)
            after = rank
        if len(ranks) < size:
            return Page(goals=goals)
    return Page(goals=goals, next=after)


def _ranks(store: Store, index: str, after: str | None, size: int, oldest_first: bool) -> list[str]:
    first, last = ("-", "+") if oldest_first else ("+", "-")
    start = f"({after}" if after else first
    ranks = store.read(
        lambda redis: redis.zrange(index, start, last, desc=not oldest_first, bylex=True, offset=0, num=size)
    )
    return [rank.decode() for rank in ranks]


def _summaries(store: Store, ranks: list[str]) -> list[GoalSummary | None]:
    def commands(redis: Any) -> None:
        for rank in ranks:
            goal_id = rank.partition(":")[2]
            redis.hmget(redis_keys.key("goal", goal_id), "state", "spec")
            redis.hgetall(redis_keys.key("waiting", goal_id))

    replies = store.snapshot(commands)
    return [
        queries.summary(GoalRecord.model_validate_json(state), spec, waiting) if state else None
        for (state, spec), waiting in zip(replies[::2], replies[1::2], strict=True)
    ]


def _matches(goal: GoalSummary, metadata: Mapping[str, Any]) -> bool:
    """Compared as text, since a filter from a URL or a command line has no types."""
    return all(
        name in goal.metadata and as_text(goal.metadata[name]) == as_text(value)
        for name, value in metadata.items()
    )
