"""Decide which Redis to use."""

from dataclasses import dataclass, field
from typing import Literal

from goalq.connection.url import describe, parse
from goalq.settings import Settings


@dataclass(frozen=True)
class Location:
    """The Redis in use. In the mode `memory`, no other process sees the goals, and they end with this one."""

    mode: Literal["external", "embedded", "memory"]
    url: str = field(repr=False)
    description: str


def locate(settings: Settings) -> Location:
    """Find the Redis that the settings name, or else start the embedded one for this process's lifetime."""
    if settings.redis_url:
        parse(settings.redis_url)
        return Location("external", settings.redis_url, f"Redis at {describe(settings.redis_url)}")

    from goalq.embedded import attach, attach_memory

    if url := attach(settings.home):
        return Location("embedded", url, f"embedded Redis, saved in {settings.home}")
    return Location("memory", attach_memory(), "in-memory store; nothing is saved")


def resolve_url(settings: Settings) -> str:
    """Return the URL of the Redis that `locate` finds."""
    return locate(settings).url
