"""Writing and reading the objects of an archived goal."""

import gzip
import json
import time
import zlib
from functools import lru_cache
from typing import Any, NamedTuple

from goalq.errors import ArchiveUnavailable
from goalq.serialization.json_codec import dumps
from goalq.store import document
from goalq.store.archive import location, values
from goalq.store.archive.objects import Objects
from goalq.store.archive.stubs import Stub, object_names
from goalq.store.document import Keys
from goalq.store.records import GoalRecord
from goalq.store.store import Store

CACHE_SECONDS = 5
FILE_APART_BYTES = 4096
"""A file of this size is an object of its own, so that reading the goal does not fetch it."""


class Summary(NamedTuple):
    """The little that listing, expiry and erasure need, so that they do not fetch the document."""

    state: str
    spec: str
    references: list[str]


def write(objects: Objects, goal: GoalRecord, keys: Keys) -> None:
    """Write an ended goal's document and summary. Writing them twice does no harm."""
    assert goal.finished is not None
    whole, brief = object_names(goal.rank, goal.finished)
    fields = keys["goal"]["value"]
    references = keys["references"]["value"] if "references" in keys else []
    if "files" in keys:
        files = {name: _file(objects, goal, data) for name, data in keys["files"]["value"].items()}
        keys = keys | {"files": {"type": "hash", "value": files}}
    objects.put(whole, gzip.compress(dumps(document.of(goal.id, keys)).encode(), compresslevel=3))
    objects.put(brief, dumps(Summary(fields["state"], fields["spec"], references)._asdict()).encode())


def _file(objects: Objects, goal: GoalRecord, stored: Any) -> Any:
    data = document.as_bytes(stored)
    return values.put(objects, goal.rank, data).decode() if len(data) >= FILE_APART_BYTES else stored


def summary(store: Store, stub: Stub) -> Summary | None:
    """Read the goal's summary. None if something other than goalq has deleted or damaged it."""
    stored = location.read(store, stub.summary)
    try:
        return Summary(**json.loads(stored)) if stored else None
    except ValueError:
        return None


def keys_of(store: Store, stub: Stub) -> Keys:
    """Read the goal's keys from its document."""
    try:
        stored = json.loads(gzip.decompress(location.read(store, stub.document) or b""))
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error):
        raise ArchiveUnavailable(
            f"The archive's {stub.document}, the document of goal {stub.id}, is missing or damaged."
        ) from None
    return document.checked(stored, stub.document)["keys"]  # type: ignore[no-any-return]


def in_memory(store: Store, stub: Stub) -> Any:
    """Return an in-process Redis client that holds the goal's keys, so that every reader works unchanged."""
    slot = _slot(stub, time.monotonic() // CACHE_SECONDS)
    if not slot:
        from fakeredis import FakeRedis, FakeServer

        redis = FakeRedis(server=FakeServer(), protocol=2)
        with redis.pipeline(transaction=False) as pipeline:
            for command in document.commands(stub.id, keys_of(store, stub)):
                pipeline.execute_command(*command)
            pipeline.execute()
        slot.append(redis)
    return slot[0]


@lru_cache(maxsize=8)
def _slot(_stub: Stub, _period: float) -> list[Any]:
    """Holds a goal for a moment, since showing it takes many reads."""
    return []
