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

from goalq.redis_keys import key
from goalq.serialization.json_codec import as_text, dumps

# A goal with more keys than this gets one tag that every filter looks under.
MOST_KEYS = 32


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


def _digest(parts: list[str]) -> str:
    digest = hashlib.sha256(dumps(parts).encode()).digest()
    # With a UUID's rank a member is 64 bytes, the most that Redis packs.
    return digest.hex()[:3] + base64.urlsafe_b64encode(digest[2:]).decode()[:11]
