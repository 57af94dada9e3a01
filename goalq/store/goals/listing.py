"""A tenant's goals, newest first, a page at a time. Archived goals are listed with the rest."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any, get_args

from goalq import redis_keys
from goalq.errors import ArchiveUnavailable, InvalidInput
from goalq.goal import FINAL_STATUSES, GoalStatus, GoalSummary
from goalq.serialization.data_model import DataModel
from goalq.serialization.json_codec import as_text
from goalq.store import metadata_index
from goalq.store.archive import goals as archived
from goalq.store.archive.stubs import Stub, bucket_of
from goalq.store.goals import queries
from goalq.store.metadata_index import Source
from goalq.store.records import GoalRecord, moment
from goalq.store.store import Store

ATTENTION = "attention"
"""In place of a status: the goals in which anything waits for a person, even if other steps run."""
PARTIAL = "partial"
"""In place of a status: the completed goals that are partial."""
MAX_LIMIT = 1000
# With several filters, one page looks at this many entries of the rarest, so that no request takes long.
SCAN_LIMIT = 100_000
_SCAN_SLICE = 1000
_ARCHIVE_READS_AT_ONCE = 16

Filter = list[Source]
"""A goal passes it if any of these sets has its rank."""


class Page(DataModel):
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
    *,
    marks: Sequence[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
) -> Page:
    """Return the goals of a period that have the status, all of the metadata and all of the `marks`."""
    statuses = (*get_args(GoalStatus), ATTENTION, PARTIAL)
    if status is not None and status not in statuses:
        raise InvalidInput(f"The status {status!r} is not one of {', '.join(statuses)}.")
    if not 1 <= limit <= MAX_LIMIT:
        raise InvalidInput(f"The limit must be from 1 to {MAX_LIMIT}.")
    rarest, *others = _filters(store, tenant, status, metadata, marks)
    first, last = _rank_at(since) if since else "0", _rank_at(until) if until else ":"
    after = after or (first if oldest_first else last if until else None)
    size = _SCAN_SLICE + 1 if others else limit + 1
    goals: dict[str, GoalSummary] = {}
    for _ in range(SCAN_LIMIT // _SCAN_SLICE):
        ranks = [rank for rank in _ranks(store, rarest, after, size, oldest_first) if first <= rank < last]
        passing = _passing(store, ranks, others)
        while passing and len(goals) <= limit:
            wanted = limit + 1 - len(goals)
            found = _summaries(store, passing[:wanted], must_read=bool(metadata))
            goals |= {rank: goal for rank, goal in found.items() if _matches(goal, metadata)}
            passing = passing[wanted:]
        if len(goals) > limit:
            return Page(goals=list(goals.values())[:limit], next=list(goals)[limit - 1])
        if len(ranks) < size:
            return Page(goals=list(goals.values()))
        after = ranks[-1]
    return Page(goals=list(goals.values()), next=after)


def _rank_at(time: datetime) -> str:
    """A rank starts with the microsecond of arrival."""
    return f"{min(max(round(time.timestamp() * 1e6), 0), 10**16 - 1):016}"


def _filters(
    store: Store, tenant: str, status: str | None, metadata: Mapping[str, Any], marks: Sequence[str]
) -> list[Filter]:
    """The rarest first. An archived goal is listed under its status alone, which saves memory."""
    names = [status] if status else ["all", *sorted(FINAL_STATUSES)]
    listed = [Source(redis_keys.listed(tenant, name)) for name in names]
    if not (metadata or marks):
        return [listed]
    filters = [metadata_index.sources(tenant, *pair) for pair in metadata.items()] + [listed] * bool(status)
    filters += [[metadata_index.source_of(mark)] for mark in marks]

    def size(sources: Filter) -> int:
        return sum(store.snapshot(lambda redis: [redis.zlexcount(s.name, *_bounds(s)) for s in sources]))

    return sorted(filters, key=size) if len(filters) > 1 else filters


def _bounds(source: Source) -> tuple[str, str]:
    """A rank starts with a digit, and a colon sorts after every digit."""
    return f"[{source.prefix}0", f"({source.prefix}:"


def _ranks(store: Store, sources: Filter, after: str | None, size: int, oldest_first: bool) -> list[str]:
    if after and not after[0].isdecimal():
        raise InvalidInput(f"{after[:50]!r} is not the `next` of a page.")

    def commands(redis: Any) -> None:
        for source in sources:
            first, last = _bounds(source)[:: 1 if oldest_first else -1]
            start = f"({source.prefix}{after}".encode(errors="replace") if after else first
            redis.zrange(source.name, start, last, desc=not oldest_first, bylex=True, offset=0, num=size)

    replies = zip(sources, store.snapshot(commands), strict=True)
    ranks = {member[len(source.prefix) :] for source, members in replies for member in members}
    return [rank.decode() for rank in sorted(ranks, reverse=not oldest_first)[:size]]


def _passing(store: Store, ranks: list[str], filters: Sequence[Filter]) -> list[str]:
    if not (ranks and filters):
        return ranks
    scores = store.snapshot(
        lambda redis: [redis.zmscore(s.name, [s.prefix + rank for rank in ranks]) for s in filters[0]]
    )
    kept = [rank for rank, *found in zip(ranks, *scores, strict=True) if found != [None] * len(found)]
    return _passing(store, kept, filters[1:])


def _summaries(store: Store, ranks: list[str], *, must_read: bool) -> dict[str, GoalSummary]:
    """By rank. While the archive is down, its goals are listed from their stubs, unless it `must_read`."""
    ids = [rank.partition(":")[2] for rank in ranks]

    def commands(redis: Any) -> None:
        for goal_id in ids:
            redis.hmget(redis_keys.key("goal", goal_id), "state", "spec")
            redis.hgetall(redis_keys.key("waiting", goal_id))
            redis.hget(bucket_of(goal_id), goal_id)

    replies = store.snapshot(commands)
    found, stubs = {}, []
    for goal_id, (state, spec), waiting, line in zip(ids, *(replies[n::3] for n in range(3)), strict=True):
        if line:
            stubs.append(Stub.parse(goal_id, line))
        elif state:
            record = GoalRecord.model_validate_json(state)
            found[record.rank] = queries.summary(record, spec, waiting)
    try:
        found |= _from_archive(store, stubs)
    except ArchiveUnavailable:
        if must_read:
            raise
        found |= {stub.rank: _from_stub(stub) for stub in stubs}
    return {rank: found[rank] for rank in ranks if rank in found}


def _from_archive(store: Store, stubs: list[Stub]) -> dict[str, GoalSummary]:
    def read(stub: Stub) -> GoalSummary:
        if (summary := archived.summary(store, stub)) is None:
            return _from_stub(stub)
        return queries.summary(GoalRecord.model_validate_json(summary.state), summary.spec.encode(), {})

    # A failure cancels the reads that have not started.
    with ThreadPoolExecutor(_ARCHIVE_READS_AT_ONCE) as pool:
        return {stub.rank: goal for stub, goal in zip(stubs, pool.map(read, stubs), strict=True)}


def _from_stub(stub: Stub) -> GoalSummary:
    return GoalSummary(
        id=stub.id,
        goal="(This goal is archived, and cannot be read now.)",
        status=stub.status,
        tenant=stub.tenant,
        queue="",
        created_at=moment(int(stub.rank[:13])),
        finished_at=moment(stub.finished),
    )


def _matches(goal: GoalSummary, metadata: Mapping[str, Any]) -> bool:
    """Compared as text, since a filter from a URL or a command line has no types."""
    return all(
        name in goal.metadata and as_text(goal.metadata[name]) == as_text(value)
        for name, value in metadata.items()
    )
