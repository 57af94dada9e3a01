"""Erasing goals, with all that Redis and the archive hold of them. It works on a full Redis."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any
from uuid import uuid4

from goalq import redis_keys
from goalq.errors import ArchiveUnavailable, Conflict, NotFound
from goalq.goal.erasure import Criterion, Erased, Erasure
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store import archiving, control, experience, metadata_index
from goalq.store.archive import goals as archived
from goalq.store.archive import location
from goalq.store.goals import listing, queries
from goalq.store.records import GoalRecord, Window, moment
from goalq.store.store import Store

# Longer than any write to the archive can take, with its retries.
PURGE_AGAIN_SECONDS = 300
_SLICE = 100


@dataclass(frozen=True)
class Selection:
    """Which of a tenant's goals to erase: those that meet every criterion that is given."""

    tenant: str
    id: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    ended_before: datetime | None = None
    among: Collection[str] | None = None
    """The goals that a person was shown and agreed to."""

    @property
    def criteria(self) -> list[Criterion]:
        """The names of the criteria that are given."""
        names: tuple[Criterion, ...] = ("id", "metadata", "ended_before")
        return [name for name in names if getattr(self, name)]


def preview(store: Store, selection: Selection) -> Erased:
    """Return what `erase` would erase, and change nothing."""
    found = dict(_selected(store, selection))
    lessons = _lessons(store, selection, found)
    _check_found(selection, found, lessons)
    running = sum(not ended for ended in found.values())
    followers = _remaining(store, (each for goal_id in found for each in _followers(store, goal_id)), found)
    return Erased(
        goals=list(found), cancelled=running, lessons=len(lessons), followers=followers, dry_run=True
    )


class Eraser:
    """One request to erase. If it is interrupted, the same request finishes the work."""

    def __init__(self, store: Store, selection: Selection, by: str) -> None:
        self._store, self._selection, self._by = store, selection, by
        digest = selection.id and hashlib.sha256(selection.id.encode(errors="replace")).hexdigest()
        entry = dumps({"by": by, "selected_by": selection.criteria, "id_sha256": digest})
        self._args = {"request": uuid4().hex, "erasure": entry, "purge_again_ms": PURGE_AGAIN_SECONDS * 1000}
        self._erased = Erased()
        self._archive_error: ArchiveUnavailable | None = None
        self.windows: list[Window] = []
        """Other goals' work that the erasure made room for. The caller must publish it."""

    def run(self) -> Erased:
        """Erase the goals. Raises NotFound for an id that names none."""
        selected = (goal_id for goal_id, _ in _selected(self._store, self._selection))
        while ids := list(islice(selected, _SLICE)):
            # First too, since after an interruption nothing would name these goals any more.
            self._remove_lessons(ids)
            self._erased.followers += (each for goal_id in ids for each in _followers(self._store, goal_id))
            queues: set[str] = set()
            self._erased.goals += [goal_id for goal_id in ids if self._erase(goal_id, queues)]
            _remove_offers(self._store, ids, queues)
        self._remove_lessons(self._erased.goals)
        self._erased.followers = _remaining(self._store, self._erased.followers, ())
        _check_found(self._selection, self._erased.goals, self._erased.lessons)
        if self._archive_error:
            raise ArchiveUnavailable(
                "The goals are erased from Redis. A worker will delete what the archive holds of them "
                f"once it is back. {self._archive_error}"
            )
        return self._erased

    def _erase(self, goal_id: str, queues: set[str]) -> bool:
        """False if the goal went by itself. It may be retried or archived meanwhile, so look each time."""
        store = self._store
        while True:
            state = store.read(lambda redis: redis.hget(key("goal", goal_id), "state"))
            found = GoalRecord.model_validate_json(state) if state else archiving.stub_of(store, goal_id)
            if found is None or found.tenant != self._selection.tenant:
                return False
            if isinstance(found, GoalRecord):
                gone = self._erase_from_redis(found, queues)
            else:
                gone = archiving.drop(store, found, self._args)
            if gone:
                self._delete_objects(found.rank)
                return True

    def _erase_from_redis(self, goal: GoalRecord, queues: set[str]) -> bool:
        if not goal.ended:
            with suppress(Conflict):  # It has just ended.
                self.windows += control.cancel(
                    self._store, goal.id, "The goal was erased.", self._by, erased=True
                )
                self._erased.cancelled += 1
        if goal.status != "completed":
            jobs = self._store.read(lambda redis: redis.hvals(key("jobs", goal.id)))
            queues.update(json.loads(job).get("queue", goal.queue) for job in jobs)
        reply = self._store.run("erase_goal", {"id": goal.id, "rank": goal.rank, **self._args})
        gone = not (reply.refused or reply.fields.get("again"))
        self.windows = [w for w in (*self.windows, *reply.windows) if not (gone and w.goal == goal.id)]
        return gone

    def _delete_objects(self, rank: str) -> None:
        folder = location.folder_of(rank)
        if self._archive_error is None and self._store.read(lambda r: r.zscore(key("purges"), folder)):
            try:
                location.verified(self._store).delete_folder(folder)
            except ArchiveUnavailable as error:
                self._archive_error = error

    def _remove_lessons(self, goal_ids: Collection[str]) -> None:
        for lesson in _lessons(self._store, self._selection, goal_ids):
            with suppress(NotFound):
                experience.remove(self._store, self._selection.tenant, lesson)
                self._erased.lessons += 1


def log_of(store: Store, tenant: str, limit: int) -> list[Erasure]:
    """Read the tenant's latest erasures, newest first."""
    lines = store.read(lambda redis: redis.lrange(key("erasures", tenant), 0, limit - 1))
    entries = (line.split(b" ", 3) for line in lines)
    return [
        Erasure(at=moment(int(at)), goals=int(goals), **json.loads(rest)) for _, at, goals, rest in entries
    ]


def _selected(store: Store, selection: Selection) -> Iterator[tuple[str, bool]]:
    """Yield each goal's id, and whether it has ended."""
    if selection.id is not None:
        stub = archiving.stub_of(store, selection.id)
        if stub and stub.tenant == selection.tenant:
            yield stub.id, True
        elif not stub:
            with suppress(NotFound):
                yield selection.id, queries.record(store, selection.id, selection.tenant).ended
        return
    before = selection.ended_before
    # What ended before a time arrived before it, and a rank starts with the microsecond of arrival.
    after = None if before is None else f"{max(round(before.timestamp() * 1e6), 0) + 1000:016}"
    while True:
        page = listing.page(store, selection.tenant, None, selection.metadata, listing.MAX_LIMIT, after)
        for goal in page.goals:
            in_time = before is None or (goal.finished_at is not None and goal.finished_at < before)
            if in_time and (selection.among is None or goal.id in selection.among):
                yield goal.id, goal.ended
        if (after := page.next) is None:
            return


def _lessons(store: Store, selection: Selection, goal_ids: Collection[str]) -> list[str]:
    """Experience outlives its goal, so an entry carries that goal's tags."""
    wanted = {metadata_index.tag(selection.tenant, *pair) for pair in selection.metadata.items()}
    ids, before = {*goal_ids, selection.id}, selection.ended_before

    def matches_by_itself(tags: Sequence[str], created_at: datetime, goal_id: str) -> bool:
        if selection.id or not wanted <= set(tags) or (before and created_at >= before):
            return False
        return not _exists(store, goal_id)

    return [
        entry.id
        for entry, tags in experience.with_tags(store, selection.tenant)
        if entry.goal_id
        and (entry.goal_id in ids or matches_by_itself(tags, entry.created_at, entry.goal_id))
    ]


def _followers(store: Store, goal_id: str) -> list[str]:
    state = store.read(lambda redis: redis.hget(key("goal", goal_id), "state"))
    if state is None and (stub := archiving.stub_of(store, goal_id)):
        summary = archived.summary(store, stub)
        state = summary and summary.state
    return GoalRecord.model_validate_json(state).followed_by if state else []


def _remaining(store: Store, goal_ids: Iterable[str], going: Collection[str]) -> list[str]:
    return [goal_id for goal_id in goal_ids if goal_id not in going and _exists(store, goal_id)]


def _exists(store: Store, goal_id: str) -> bool:
    in_redis = store.read(lambda redis: redis.exists(key("goal", goal_id)))
    return bool(in_redis or archiving.stub_of(store, goal_id))


def _check_found(selection: Selection, goals: object, lessons: object) -> None:
    if selection.id is not None and not goals and not lessons:
        queries.checked(None, selection.id, selection.tenant)


def _remove_offers(store: Store, goal_ids: Sequence[str], queues: Collection[str]) -> None:
    """Offers name steps, and stay in the broker until a worker takes them. Lanes keep these lists short."""
    starts = tuple(repr({"goal": goal_id})[:-1] for goal_id in goal_ids)
    for name in (name for queue in queues for name in redis_keys.broker_lists(queue)):
        _remove_messages(store, name, starts)


def _remove_messages(store: Store, name: str, starts: tuple[str, ...]) -> None:
    def remove(redis: Any) -> None:
        for message in redis.lrange(name, 0, -1) if redis.type(name) == b"list" else ():
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # Not one of goalq's.
                headers = json.loads(message)["headers"]
                if headers["task"].startswith("goalq.") and headers["kwargsrepr"].startswith(starts):
                    redis.lrem(name, 1, message)

    store.read(remove)
