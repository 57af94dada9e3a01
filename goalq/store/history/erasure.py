"""Erasing goals, with all that Redis and the archive hold of them. It works on a full Redis."""

import hashlib
import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
from goalq.store import archiving, batches, control, experience, metadata_index, usage
from goalq.store.archive import goals as archived
from goalq.store.archive import location
from goalq.store.goals import chain, followers, listing, queries
from goalq.store.history import quotes
from goalq.store.history.own_signals import sort_references
from goalq.store.records import GoalRecord, Window, moment
from goalq.store.store import Store

_HOLD_SECONDS = 10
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
    conversation: bool = False
    """Whether `id` stands for every goal of its conversation."""

    @property
    def criteria(self) -> list[Criterion]:
        """The names of the criteria that are given."""
        names: tuple[Criterion, ...] = ("id", "metadata", "ended_before", "conversation")
        return [name for name in names if getattr(self, name)]


def preview(store: Store, selection: Selection) -> Erased:
    """Return what `erase` would erase, and change nothing."""
    found = dict(_selected(store, selection))
    lessons = _lessons(store, selection, found)
    later = _holders(store, selection, found)
    _check_found(selection, found, lessons, later)
    running = sum(not ended for ended in found.values())
    days = _erase_totals(store, selection, dry_run=True)
    return Erased(
        goals=list(found),
        cancelled=running,
        lessons=len(lessons),
        followers=later,
        usage_days=days,
        dry_run=True,
    )


class Eraser:
    """One request to erase. If it is interrupted, the same request finishes the work."""

    def __init__(self, store: Store, selection: Selection, by: str) -> None:
        self._store, self._selection, self._by = store, selection, by
        digest = selection.id and hashlib.sha256(selection.id.encode(errors="replace")).hexdigest()
        entry = dumps({"by": by, "selected_by": selection.criteria, "id_sha256": digest})
        self._args: dict[str, Any] = {
            "request": uuid4().hex,
            "erasure": entry,
            "purge_again_ms": quotes.PURGE_AGAIN_MS,
        }
        self._erased = Erased()
        self._teachers: set[str] = set()
        self._archive_error: ArchiveUnavailable | None = None
        self.windows: list[Window] = []
        """Other goals' work that the erasure made room for. The caller must publish it."""

    def run(self) -> Erased:
        """Erase the goals. Raises NotFound for an id that names none."""
        store, erased, selected = self._store, self._erased, self._stop_all()
        # These two come first too, since after an interruption nothing would name these goals any more.
        self._remove_lessons(selected)
        later = _holders(store, self._selection, selected)
        self._remove_quotes(later, selected, unlink=False)
        remaining = iter(selected)
        while ids := list(islice(remaining, _SLICE)):
            queues: set[str] = set()
            erased.goals += [goal_id for goal_id in ids if self._erase(goal_id, queues)]
            _remove_offers(store, ids, queues)
        self._remove_lessons(erased.goals)
        erased.usage_days = _erase_totals(store, self._selection, dry_run=False)
        erased.followers = list(dict.fromkeys([*later, *_holders(store, self._selection, selected)]))
        self._remove_quotes(erased.followers, selected, unlink=True)
        _check_found(self._selection, erased.goals, erased.lessons, erased.followers)
        if self._archive_error:
            raise ArchiveUnavailable(
                "The goals are erased from Redis. A worker will delete what the archive holds of them "
                f"once it is back. {self._archive_error}"
            )
        return self._erased

    def _stop_all(self) -> dict[str, bool]:
        """Find the goals, and cancel those that have not ended before any is erased."""
        store, selection, selected = self._store, self._selection, {}
        with _held(store, selection, self._args["request"]) as hold_on:
            self._stop_submission()
            for goal_id, ended in _selected(store, selection):
                selected[goal_id] = ended
                hold_on()
            for goal_id in (goal_id for goal_id, ended in selected.items() if not ended):
                self._cancel(goal_id)
                hold_on()
        return selected

    def _stop_submission(self) -> None:
        """The rows of an erased batch that are not stored yet must not start either."""
        store, selection = self._store, self._selection
        if selection.metadata.keys() == {"batch"} and selection.ended_before is None:
            with suppress(NotFound, Conflict):
                batch = batches.get(store, selection.tenant, str(selection.metadata["batch"]))
                if batch.submitted < batch.rows:
                    self.windows += next(batches.cancel(store, selection.tenant, batch.id, self._by))

    def _cancel(self, goal_id: str) -> None:
        with suppress(Conflict):  # It has just ended.
            self.windows += control.cancel(
                self._store, goal_id, "The goal was erased.", self._by, erased=True
            )
            self._erased.cancelled += 1

    def _remove_quotes(self, later: Sequence[str], erased: Collection[str], *, unlink: bool) -> None:
        """The latest goal is first, so that after an interruption the rest are still linked."""
        gone = {*erased, self._selection.id or ""}
        for goal_id in reversed(later):
            quotes.remove(self._store, self._selection.tenant, goal_id, gone, rows=True, unlink=unlink)

    def _erase(self, goal_id: str, queues: set[str]) -> bool:
        """False if the goal went by itself. It may be retried or archived meanwhile, so look each time."""
        store = self._store
        while True:
            state = store.read(lambda redis: redis.hget(key("goal", goal_id), "state"))
            found = GoalRecord.model_validate_json(state) if state else archiving.stub_of(store, goal_id)
            if found is None or found.tenant != self._selection.tenant:
                return False
            if isinstance(found, GoalRecord):
                gone = self._erase_from_redis(found, state, queues)
            else:
                summary = archived.summary(store, found)
                commands = self._commands(summary.state, summary.references) if summary else []
                gone = archiving.drop(store, found, summary, self._args, commands)
            if gone:
                self._delete_objects(found.rank)
                return True

    def _commands(self, state: str | bytes, references: Sequence[str]) -> list[str]:
        """Return the commands that take the goal's data out of shared keys."""
        commands, staying = sort_references(self._store, state, references, self._selection.metadata)
        self._erased.signals += [name for name in staying if name not in self._erased.signals]
        return commands

    def _erase_from_redis(self, goal: GoalRecord, state: bytes, queues: set[str]) -> bool:
        if not goal.ended:
            self._cancel(goal.id)
        if goal.status != "completed":
            jobs = self._store.read(lambda redis: redis.hvals(key("jobs", goal.id)))
            queues.update(json.loads(job).get("queue", goal.queue) for job in jobs)
        references = self._store.read(lambda redis: redis.smembers(key("references", goal.id)))
        commands = self._commands(state, [command.decode() for command in references])
        reply = self._store.run("erase_goal", {"id": goal.id, "rank": goal.rank, **self._args}, *commands)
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
        store, tenant = self._store, self._selection.tenant
        lessons = _lessons(store, self._selection, goal_ids)
        self._teachers.update(goal_ids, lessons.values(), filter(None, [self._selection.id]))
        for goal_id in quotes.learners(store, tenant, self._teachers):
            quotes.remove(store, tenant, goal_id, self._teachers, rows=False)
        for lesson in lessons:
            with suppress(NotFound):
                experience.remove(store, tenant, lesson)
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
    if selection.id is not None and selection.conversation:
        whole = chain.all_with(store, selection.id, selection.tenant)
        yield from ((g.id, g.ended) for g in whole if selection.among is None or g.id in selection.among)
        return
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


def _lessons(store: Store, selection: Selection, goal_ids: Collection[str]) -> dict[str, str]:
    """Return each lesson's goal, by the lesson's id. It outlives that goal, and so carries its tags."""
    wanted = {metadata_index.tag(selection.tenant, *pair) for pair in selection.metadata.items()}
    ids, before = {*goal_ids, selection.id}, selection.ended_before

    def matches_by_itself(tags: Sequence[str], created_at: datetime, goal_id: str) -> bool:
        if selection.id or not wanted <= set(tags) or (before and created_at >= before):
            return False
        return not followers.exists(store, goal_id)

    return {
        entry.id: entry.goal_id
        for entry, tags in experience.with_tags(store, selection.tenant)
        if entry.goal_id
        and (entry.goal_id in ids or matches_by_itself(tags, entry.created_at, entry.goal_id))
    }


def _erase_totals(store: Store, selection: Selection, *, dry_run: bool) -> int:
    """Several pairs select only some of each value's goals, so every value keeps its name."""
    if len(selection.metadata) != 1:
        return 0
    [(name, value)] = selection.metadata.items()
    return usage.erase(store, selection.tenant, name, value, selection.ended_before, dry_run)


def _holders(store: Store, selection: Selection, selected: Collection[str]) -> list[str]:
    """Follow-ups outlive the goal that they quote, so an id counts even if its goal has expired."""
    return quotes.holders(store, selection.tenant, {*selected, *filter(None, [selection.id])})


@contextmanager
def _held(store: Store, selection: Selection, request: str) -> Iterator[Callable[[], None]]:
    """Keep the goals with the selection's metadata from starting writes. The yielded function renews that.

    Goals are found and cancelled one by one, and meanwhile a batch would go on with its other rows.
    """
    tags = [metadata_index.tag(selection.tenant, *pair) for pair in selection.metadata.items()]
    applies, renew_at = tags and selection.ended_before is None, 0.0

    def hold_on() -> None:
        nonlocal renew_at
        if applies and time.monotonic() >= renew_at:
            args = {"tenant": selection.tenant, "request": request, "tags": tags, "ms": _HOLD_SECONDS * 1000}
            store.run("hold_for_erasure", args)
            renew_at = time.monotonic() + _HOLD_SECONDS / 10

    hold_on()
    try:
        yield hold_on
    finally:
        store.read(lambda redis: redis.hdel(key("erasing", selection.tenant), request))


def _check_found(selection: Selection, *found: object) -> None:
    if selection.id is not None and not any(found):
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
