"""The index of goals by metadata.

A *tag* is a digest of a tenant, a key and a value, so the index holds none of users' text. Its first three
characters name a sorted set; the rest, followed by a goal's rank, is a member. Many tags share a set,
because Redis packs a small set into far less memory than a key for each value would take.
"""

import base64
import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from goalq import redis_keys
from goalq.redis_keys import key
from goalq.serialization.json_codec import as_text, dumps
from goalq.store.store import Store

# A goal with more keys than this gets one tag that every filter looks under.
MOST_KEYS = 32
_SLICE = 64


class Source(NamedTuple):
    """The ranks that follow `prefix` in a sorted set."""

    name: str
    prefix: str = ""


def tag(tenant: str, name: str, value: Any) -> str:
    """Return the tag of one pair. Values count as text, since a filter in a URL or a flag has no types."""
    return _digest([tenant, name, as_text(value)])


def tags(tenant: str, metadata: Mapping[str, Any]) -> list[str]:
    """Return the tags under which a goal is indexed."""
    if len(metadata) > MOST_KEYS:
        return [_digest([tenant])]
    return [tag(tenant, name, value) for name, value in metadata.items()]


def tags_of_spec(tenant: str, spec: str | bytes) -> list[str]:
    """`tags`, for a stored spec."""
    return tags(tenant, json.loads(spec).get("metadata", {}))


def sources(tenant: str, name: str, value: Any) -> list[Source]:
    """Return where the goals that may have this pair are found."""
    return [
        Source(key("tagged", each[:3]), each[3:]) for each in (tag(tenant, name, value), _digest([tenant]))
    ]


def catch_up(store: Store, tenant: str) -> None:
    """Index the goals that goalq 0.1 has submitted since the last time. A submission indexes its own goal."""
    while ranks := _unchecked(store, tenant):
        ids = [rank.partition(":")[2] for rank in ranks]
        specs = _specs(store, ids)
        goals = [
            {"id": goal_id, "rank": rank, "tags": tags_of_spec(tenant, spec)}
            for goal_id, rank, spec in zip(ids, ranks, specs, strict=True)
            if spec
        ]
        store.run("index_goals", {"tenant": tenant, "goals": goals, "through": ranks[-1]})


def _unchecked(store: Store, tenant: str) -> list[str]:
    through = store.read(lambda redis: redis.hget(key("indexed"), tenant))
    # In a rank a colon follows the time, and a semicolon sorts after it.
    start, listed = b"(" + through + b";" if through else "-", redis_keys.listed(tenant, "all")
    return [rank.decode() for rank in store.read(lambda r: r.zrangebylex(listed, start, "+", 0, _SLICE))]


def _specs(store: Store, ids: list[str]) -> list[bytes | None]:
    return store.snapshot(lambda redis: [redis.hget(key("goal", goal_id), "spec") for goal_id in ids])


def _digest(parts: list[str]) -> str:
    digest = hashlib.sha256(dumps(parts).encode()).digest()
    # With a UUID's rank a member is 64 bytes, the most that Redis packs.
    return digest.hex()[:3] + base64.urlsafe_b64encode(digest[2:]).decode()[:11]
