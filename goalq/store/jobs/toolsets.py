"""Which tools and agents the workers of a queue have. Workers that run the same code share one entry."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from goalq.serialization.data_model import DataModel
from goalq.store.store import Store


class Toolset(DataModel):
    """The tools and agents of one worker."""

    tools: dict[str, str]
    """Each tool's signature, by its name."""
    agents: list[str]
    undos: list[str] = []
    """The tools that have an undo."""

    @cached_property
    def id(self) -> str:
        """A digest that is the same for workers with the same tools and agents."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Announcement:
    """A toolset that some worker has, or had until lately."""

    toolset: Toolset
    valid_until: float
    """Redis's time, in ms."""
    live: bool


def announce(store: Store, toolset: Toolset, queues: list[str], seconds: float, keep_seconds: float) -> None:
    """Record that a worker with `toolset` serves `queues` for `seconds` more, and keep that a while after."""
    args = {"id": toolset.id, "queues": queues, "valid_ms": seconds * 1000, "keep_ms": keep_seconds * 1000}
    if store.run("toolset_announce", args).refused:
        store.run("toolset_announce", args, toolset.model_dump_json())


def announcements(store: Store, queue: str) -> list[Announcement]:
    """The toolsets that have lately been announced for `queue`."""
    reply = store.run("toolset_list", {"queue": queue})
    times = map(float, reply.data[1::2])
    return [
        Announcement(Toolset.model_validate_json(toolset), until, until > reply.fields["now"])
        for toolset, until in zip(reply.data[::2], times, strict=True)
    ]
