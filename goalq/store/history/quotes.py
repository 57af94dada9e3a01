"""Takes out of other goals what goalq copied into them from goals that are being erased.

That is their recorded prompts, the lessons that they recalled, and the rows that `read_table` gave them.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from goalq.errors import NotFound
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store import archiving, metadata_index
from goalq.store.archive import location, values
from goalq.store.goals import chain, followers, queries, results
from goalq.store.records import GoalRecord, step_job, step_of
from goalq.store.store import Store
from goalq.transcript import Called, Noted, Returned

ERASED = "[erased with an earlier goal]"
RECALLED = "experience"
"""The name of the note that holds the lessons which a job was shown."""
TYPES, LEFT_OUT = "types", "left_out"
"""The names of the notes on a result's types, and on what was left out of a table. A call's add `:CALL`."""
# Longer than any write to the archive can take, with its retries.
PURGE_AGAIN_MS = 300_000
_READ_TABLE = "read_table"


def holders(store: Store, tenant: str, erased: Collection[str]) -> list[str]:
    """Return the goals that stay and have one of `erased` before them, each after the one that it follows."""
    found: list[str] = []
    conversations: dict[str, str] = {}
    for goal_id in erased:
        link = chain.link_if_kept(store, goal_id, tenant)
        later = _later(store, tenant, goal_id, link)
        found += later
        # A goal that has expired is known only by its follow-ups.
        known = link or (chain.link_if_kept(store, later[0], tenant) if later else None)
        tag, rank = (
            (known.conversation, known.goal.rank)
            if known
            else (metadata_index.conversation_tag(tenant, goal_id), "")
        )
        conversations[tag] = min(rank, conversations.get(tag, rank))
    for tag, rank in conversations.items():
        # Nothing says what came before an expired turn, so the goals after it may have read the erased ones.
        for member in followers.tagged(store, tag, rank):
            link = chain.link_if_kept(store, member, tenant)
            if link and link.follows and not followers.exists(store, link.follows):
                found.append(member)
    ranks: dict[str, str] = {}
    for goal_id in found:
        if (
            goal_id not in erased
            and goal_id not in ranks
            and (link := chain.link_if_kept(store, goal_id, tenant))
        ):
            ranks[goal_id] = link.goal.rank
            found += followers.of_goal(store, link.goal)
    return sorted(ranks, key=ranks.__getitem__)


def learners(store: Store, tenant: str, erased: Collection[str]) -> set[str]:
    """Return the goals that stay and have recalled a lesson of one of `erased`."""
    tags = (metadata_index.mark(tenant, "recalled", goal_id) for goal_id in erased)
    return {goal_id for tag in tags for goal_id in followers.tagged(store, tag) if goal_id not in erased}


def remove(
    store: Store, tenant: str, goal_id: str, erased: Collection[str], *, rows: bool, unlink: bool = False
) -> None:
    """Remove the goal's quotes, in Redis and the archive. With `unlink` it also stops following `erased`."""
    while followers.exists(store, goal_id):
        archiving.restore(store, goal_id, even_if_full=True)
        state, spec = store.read(lambda redis: redis.hmget(key("goal", goal_id), "state", "spec"))
        if state is None:
            continue
        goal, fields = queries.checked(state, goal_id, tenant), json.loads(spec)
        with suppress(NotFound):  # It has just expired.
            changes = dict(_lessons(store, goal, erased))
            changes.update(_tables(store, goal, erased) if rows else ())
            stale_values = _values_only_in(store, goal, changes)
            args = {
                "goal": goal_id,
                "rank": goal.rank,
                "values": stale_values,
                "purge_again_ms": PURGE_AGAIN_MS,
            }
            args["documents"] = documents = _documents(store, goal)
            if unlink and fields.get("follows") in erased:
                del fields["follows"]
                changes["goal", "spec"] = dumps(fields)
                args["tags"] = metadata_index.tags_of_goal(state, changes["goal", "spec"])
            args["fields"] = [[key(part, goal_id), field] for part, field in changes]
            if not store.run("remove_quotes", args, *changes.values()).refused:
                for name in (*stale_values, *documents):
                    location.verified(store).delete(name)
                return


def _later(store: Store, tenant: str, goal_id: str, link: chain.Link | None) -> list[str]:
    if link:
        return followers.of_goal(store, link.goal)
    return followers.tagged(store, metadata_index.follows_tag(tenant, goal_id))


def _lessons(
    store: Store, goal: GoalRecord, erased: Collection[str]
) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each note of recalled lessons, without those of the erased goals."""
    stored = store.read(lambda redis: redis.hgetall(key("transcript", goal.id)))
    for field, entry in stored.items():
        note = json.loads(entry) if entry.startswith(b"{") and RECALLED.encode() in entry else {}
        if note.get("name") == RECALLED:
            kept = [lesson for lesson in note["value"] if lesson.get("goal_id") not in erased]
            yield ("transcript", field.decode()), dumps(note | {"value": kept})


def _tables(store: Store, goal: GoalRecord, erased: Collection[str]) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each part and field that holds rows of an erased file, with what is to stand there instead."""
    stored = store.read(lambda redis: redis.hgetall(key("transcript", goal.id)))
    jobs = {
        field.decode().partition(":")[2] for field, entry in stored.items() if _READ_TABLE.encode() in entry
    }
    unread = json.loads(store.read(lambda redis: redis.hget(key("goal", goal.id), "left_out")) or "{}")
    kept = _files_kept(store, goal, erased) if jobs or unread else set()
    if unread:
        yield ("goal", "left_out"), dumps({name: parts for name, parts in unread.items() if name in kept})
    tables: list[Any] = []
    for job in jobs:
        yield from _reads(store, goal, job, kept, tables)
    if tables:
        yield from _results(store, goal, set(filter(step_of, jobs)), tables)


def _results(
    store: Store, goal: GoalRecord, steps: set[str], tables: list[Any]
) -> Iterator[tuple[tuple[str, str], str]]:
    """Take `tables` out of the results of these steps and of their parents, and out of the answer."""
    unseen = list(steps)
    while unseen:
        parent = results.in_field(store, goal.id, "steps", unseen.pop()).get("parent")
        if parent and step_job(parent) not in steps:
            steps.add(step_job(parent))
            unseen.append(step_job(parent))
    for part, field in ("goal", "answer"), *(("results", job) for job in steps):
        value = results.in_field(store, goal.id, part, field)
        if (cleared := _without(value, tables)) != value:
            yield (part, field), dumps(cleared)
            for index, entry in enumerate(
                queries.transcript(store, goal.id, field) if field in steps else ()
            ):
                if isinstance(entry, Noted) and entry.name == TYPES:
                    yield ("transcript", f"{index}:{field}"), Noted(name=TYPES).model_dump_json()


def _reads(
    store: Store, goal: GoalRecord, job: str, kept: set[str], tables: list[Any]
) -> Iterator[tuple[tuple[str, str], str]]:
    """Clear the job's reads, and their notes, which name sheets and columns. Add their rows to `tables`."""
    reads, notes = set[str](), set[str]()
    for index, entry in enumerate(queries.transcript(store, goal.id, job)):
        place = "transcript", f"{index}:{job}"
        if isinstance(entry, Called) and entry.tool == _READ_TABLE and entry.args.get("name") not in kept:
            reads.add(entry.call)
            notes |= {f"{TYPES}:{entry.call}", f"{LEFT_OUT}:{entry.call}"}
        elif isinstance(entry, Noted) and entry.name in notes:
            yield place, Noted(name=entry.name).model_dump_json()
        elif isinstance(entry, Returned) and entry.result and entry.call in reads:
            reads.remove(entry.call)
            tables.append(entry.result)
            yield place, entry.model_copy(update={"result": ERASED}).model_dump_json()


def _without(value: Any, tables: list[Any]) -> Any:
    if value in tables:
        return ERASED
    if isinstance(value, dict):
        return {name: _without(each, tables) for name, each in value.items()}
    return [_without(each, tables) for each in value] if isinstance(value, list) else value


def _files_kept(store: Store, goal: GoalRecord, erased: Collection[str]) -> set[str]:
    names: set[str] = set()
    for earlier in reversed(chain.ending_with(store, goal.id, goal.tenant).goals):
        if earlier.id in erased:
            break
        names.update(file.name for file in results.artifacts(store, earlier.id))
    return names


def _values_only_in(store: Store, goal: GoalRecord, fields: Collection[tuple[str, str]]) -> list[str]:
    """Name the objects of the large values that no other field points to."""
    going, staying = set[str](), set[str]()
    for part in ("transcript", "results", "goal", "files") if fields else ():
        (stored,) = store.snapshot(lambda redis, part=part: redis.hgetall(key(part, goal.id)))  # type: ignore[misc]
        for field, value in stored.items():
            if name := values.object_of(goal.id, value):
                (going if (part, field.decode()) in fields else staying).add(name)
    return sorted(going - staying)


def _documents(store: Store, goal: GoalRecord) -> list[str]:
    """Name the documents that the archive has from each time that it took the goal."""
    if location.url_of(store) is None:
        return []
    names = location.verified(store).names(location.folder_of(goal.rank))
    return [name for name in names if name.endswith((".json.gz", ".json"))]
