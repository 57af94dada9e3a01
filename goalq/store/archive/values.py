"""Large values. Each is written to the archive first, and Redis then holds a pointer in its place.

A pointer is NUL-separated: `goalq`, when the goal arrived, the value's digest, and the text that stands
before and after the value. So a result and the transcript entry that holds it share one object.
"""

import hashlib
import logging
import re
import time
from collections.abc import Callable
from typing import Any

from goalq.errors import ArchiveUnavailable
from goalq.serialization.json_codec import dumps
from goalq.store.archive import location
from goalq.store.archive.objects import Objects
from goalq.store.store import Store

log = logging.getLogger(__name__)

LARGE_BYTES = 64 * 1024
# After a failed write, values stay in Redis for this long, so that no job waits for a dead archive.
RETRY_SECONDS = 30

_START = b"\0goalq\0"
_POINTER = re.compile(re.escape(_START) + rb"(\d{16})\0([0-9a-f]{64})\0([^\0]*)\0([^\0]*)")
_failed_at: dict[str, float] = {}


class ValueWriter:
    """Moves one goal's large values to the archive, if this process has one.

    `confirm` raises if the goal is no longer the caller's. Nothing would delete an object of an erased goal.
    """

    def __init__(self, store: Store, rank: str, confirm: Callable[[], object]) -> None:
        self._store, self._rank, self._confirm = store, rank, confirm
        self._written: set[str] = set()

    def stored(self, value: str | bytes, shared: Any = None) -> str | bytes:
        """Return what Redis should hold for `value`: a pointer, or the value if it is small or must stay.

        `shared` is a JSON value inside it that is also stored by itself.
        """
        url = self._store.archive_url
        if not url or len(_bytes(value)) < LARGE_BYTES or time.monotonic() < _failed_at.get(url, 0):
            return value
        before, data, after = b"", _bytes(value), b""
        if len(inner := dumps(shared).encode()) >= LARGE_BYTES and inner in data:
            before, data, after = data.partition(inner)
        digest = hashlib.sha256(data).hexdigest()
        try:
            if digest not in self._written:
                self._confirm()
                location.verified(self._store).put(f"{location.folder_of(self._rank)}/{digest}", data)
        except ArchiveUnavailable as error:
            _failed_at[url] = time.monotonic() + RETRY_SECONDS
            log.warning("Large values stay in Redis for now. %s", error)
            return value
        self._written.add(digest)
        return _pointer(self._rank, digest, before, after)


def put(objects: Objects, rank: str, data: bytes) -> bytes:
    """Write a value to the goal's folder, and return its pointer."""
    digest = hashlib.sha256(data).hexdigest()
    objects.put(f"{location.folder_of(rank)}/{digest}", data)
    return _pointer(rank, digest)


def object_of(goal_id: str, stored: bytes) -> str | None:
    """Name the object that a pointer stands for. None for any other value."""
    pointer = _POINTER.fullmatch(stored)
    # The folder comes from the goal that is being read, so no stored bytes can point at another goal's.
    return pointer and f"{location.folder_of(f'{pointer[1].decode()}:{goal_id}')}/{pointer[2].decode()}"


def is_pointer(stored: bytes) -> bool:
    """Whether what Redis holds stands for a value in the archive."""
    return stored.startswith(_START)


def resolved(store: Store, goal_id: str, reply: Any) -> Any:
    """Return a reply from Redis with each pointer in it replaced by its value."""
    if isinstance(reply, bytes):
        return _load(store, goal_id, reply) if is_pointer(reply) else reply
    if isinstance(reply, list):
        return [resolved(store, goal_id, part) for part in reply]
    if isinstance(reply, dict):
        return {name: resolved(store, goal_id, part) for name, part in reply.items()}
    return reply


def _load(store: Store, goal_id: str, stored: bytes) -> bytes:
    if not (name := object_of(goal_id, stored)):
        return stored
    digest, before, after = stored.split(b"\0")[3:]
    data = location.read(store, name)
    if data is None or hashlib.sha256(data).hexdigest() != digest.decode():
        raise ArchiveUnavailable(f"The archive's {name}, a value of goal {goal_id}, is missing or damaged.")
    return before + data + after


def _pointer(rank: str, digest: str, before: bytes = b"", after: bytes = b"") -> bytes:
    return _START + b"\0".join([rank[:16].encode(), digest.encode(), before, after])


def _bytes(value: str | bytes) -> bytes:
    return value.encode() if isinstance(value, str) else value
