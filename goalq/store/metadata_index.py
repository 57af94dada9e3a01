"""The index of goals by metadata, and of follow-ups by what they follow.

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


def follows_tag(tenant: str, goal_id: str) -> str:
    """Return the tag of the goals that follow this one."""
    return _digest([tenant, "", "follows", goal_id])


def conversation_tag(tenant: str, first_id: str) -> str:
    """Return the tag of all the follow-ups in the conversation that starts with this goal."""
    return _digest([tenant, "", "conversation", first_id])


def mark(tenant: str, group: str, value: str) -> str:
    """Return the tag of the goals with this `cause`, or in which this `tool` failed. Lua makes it too."""
    text = f"{tenant}\n{group}\n{value}".encode(errors="replace")
    return hashlib.sha1(text, usedforsecurity=False).hexdigest()[:14]


def tags_of_goal(state: str | bytes | Mapping[str, Any], spec: str | bytes) -> list[str]:
    """Return all the tags of a goal, from its stored state and spec."""
    goal, fields = state if isinstance(state, Mapping) else json.loads(state), json.loads(spec)
    follows = fields.get("follows") and follows_tag(goal["tenant"], fields["follows"])
    return [
        *tags(goal["tenant"], fields.get("metadata", {})),
        *filter(None, (follows, goal.get("conversation"))),
        *(goal.get("marks") or ()),
    ]


def sources(tenant: str, name: str, value: Any) -> list[Source]:
    """Return where the goals that may have this pair are found."""
    return [source_of(tag(tenant, name, value)), source_of(_digest([tenant]))]


def source_of(tag: str) -> Source:
    """Return where the goals with this tag are found."""
    return Source(key("tagged", tag[:3]), tag[3:])


def _digest(parts: list[str]) -> str:
    digest = hashlib.sha256(dumps(parts).encode()).digest()
    # With a UUID's rank a member is 64 bytes, the most that Redis packs.
    return digest.hex()[:3] + base64.urlsafe_b64encode(digest[2:]).decode()[:11]
