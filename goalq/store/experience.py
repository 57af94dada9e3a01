"""A tenant's experience in the store."""

import json
from collections.abc import Mapping, Sequence

from goalq.errors import NotFound
from goalq.experience import Experience
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.store import Store

PER_TENANT = 300

# In microseconds: what a person wrote counts as some 60 years newer, so goals never push it out.
_PERSONS_HEAD_START = 2 * 10**15


def put(store: Store, tenant: str, entries: Sequence[Experience], tags: Sequence[str] = ()) -> None:
    """Store entries, and drop the oldest past the tenant's limit."""
    by_person = all(entry.goal_id is None for entry in entries)
    args: dict[str, object] = {"tenant": tenant, "ids": [entry.id for entry in entries], "most": PER_TENANT}
    args["head_start"] = _PERSONS_HEAD_START if by_person else 0
    args["goal"] = None if by_person else entries[0].goal_id
    tagged = {"tags": tags} if tags else {}
    store.run("experience_put", args, *(dumps(entry.model_dump(mode="json") | tagged) for entry in entries))


def newest_first(store: Store, tenant: str) -> list[Experience]:
    """Read all of a tenant's entries, newest first."""
    stored = store.read(lambda redis: redis.hvals(key("experience", tenant)))
    entries = (Experience.model_validate(json.loads(entry)) for entry in stored)
    return sorted(entries, key=lambda entry: (entry.created_at, entry.id), reverse=True)


def recall(store: Store, goal_id: str, entries: Sequence[Experience]) -> list[Experience]:
    """Note that the goal is shown these entries, and return those that have not been deleted meanwhile."""
    lessons = {entry.id: entry.goal_id for entry in entries if entry.goal_id}
    reply = store.run("experience_recall", {"goal": goal_id, "lessons": lessons}) if lessons else None
    gone = (lessons if reply.refused else reply.fields["gone"]) if reply else ()
    return [entry for entry in entries if entry.id not in gone]


def with_tags(store: Store, tenant: str) -> list[tuple[Experience, list[str]]]:
    """Read each entry with the tags of its goal's metadata, by which an erasure finds it."""
    stored = map(json.loads, store.read(lambda redis: redis.hvals(key("experience", tenant))))
    return [(Experience.model_validate(entry), entry.get("tags", [])) for entry in stored]


def remove(store: Store, tenant: str, id: str) -> None:
    """Delete one entry. Raises NotFound."""
    field = id.encode(errors="replace")
    removed, *_ = store.snapshot(
        lambda redis: [
            redis.hdel(key("experience", tenant), field),
            redis.hdel(key("vectors", tenant), field),
            redis.zrem(key("learned", tenant), field),
        ]
    )
    if not removed:
        raise NotFound(f"There is no experience {id[:100]!r}.")


def clear(store: Store, tenant: str) -> int:
    """Delete all of a tenant's entries, and return how many there were."""
    names = [key(part, tenant) for part in ("experience", "vectors", "learned")]
    count, _ = store.snapshot(lambda redis: [redis.hlen(names[0]), redis.delete(*names)])
    return int(count)


def vectors(store: Store, tenant: str, model: str) -> dict[str, bytes]:
    """Read the entries' embeddings by id, leaving out those that another model made."""
    stored, prefix = store.read(lambda redis: redis.hgetall(key("vectors", tenant))), f"{model}\n".encode()
    return {id.decode(): found[len(prefix) :] for id, found in stored.items() if found.startswith(prefix)}


def put_vectors(store: Store, tenant: str, model: str, made: Mapping[str, bytes]) -> None:
    """Store the entries' embeddings, with the name of the model that made them."""
    data = (f"{model}\n".encode() + vector for vector in made.values())
    store.run("experience_vectors", {"tenant": tenant, "ids": list(made)}, *data)
