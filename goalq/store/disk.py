"""Waits until what Redis has accepted is on disk, so that a power cut cannot repeat a write.

Only the start of a write waits, and writes that start together share one sync.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from redis import Redis, ResponseError

from goalq.connection.durability import if_allowed
from goalq.redis_keys import key
from goalq.store.store import Store

POLL_SECONDS = 0.002
WAITAOF_MS = 5000
# WAITAOF waits for the writes of its own connection. After a DEL, a script may write though memory is full.
_ANY_WRITE = "redis.call('DEL', KEYS[1]) redis.call('SET', KEYS[1], 1, 'PX', 60000)"
_USE_ALWAYS = "Set appendonly to yes and appendfsync to always."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Disk:
    """How a write's record reaches the disk of one Redis."""

    description: str
    advice: str | None = None
    sync: Callable[[], None] | None = None
    """Returns once all that Redis has accepted is on disk. None if that is so already, or cannot be had."""


def find_disk(store: Store, sync_writes: bool = True) -> Disk:
    """Choose the way to sync from the server's settings."""
    config = store.read(
        lambda redis: {**if_allowed(redis.config_get, "append*"), **if_allowed(redis.config_get, "dir")}
    )
    policy = config.get("appendfsync") if config.get("appendonly") != "no" else "off"
    if policy == "always":
        return Disk("Redis syncs every change, so a power cut loses nothing.")
    kept = "A write starts once its record is on disk. A power cut can lose the last second's other changes."
    if sync_writes and policy == "everysec" and (folder := _embedded_folder(store, config.get("dir"))):
        return Disk(kept, sync=_FileSync(store, folder))
    if sync_writes and policy in ("everysec", None) and store.read(_has_waitaof):
        advice = "That takes up to a second for each write. With appendfsync always, none waits so long."
        return Disk(kept, advice, partial(_waitaof, store))
    lost = {"everysec": "the last second or two", "no": "the last 30 s or so"}.get(
        str(policy), "all that is unsaved"
    )
    return Disk(
        f"A power cut can lose {lost}, and writes made in that time may run again unasked.", _USE_ALWAYS
    )


def _has_waitaof(redis: Redis) -> bool:
    with suppress(ResponseError):  # It is older than Redis 7.2, has no append-only file, or forbids this.
        return bool(redis.execute_command("WAITAOF", 1, 0, 1))
    return False


def _waitaof(store: Store) -> None:
    def synced(redis: Any) -> bool:
        with redis.pipeline(transaction=False) as pipeline:
            pipeline.eval(_ANY_WRITE, 1, key("grace", "syncing")).execute_command("WAITAOF", 1, 0, WAITAOF_MS)
            return bool(pipeline.execute()[-1][0])

    while not store.read(synced):
        log.warning(
            "A write waits for Redis to sync its disk. If appendfsync is no, set GOALQ_SYNC_WRITES=0."
        )


def _embedded_folder(store: Store, folder: str | None) -> Path | None:
    """Return the server's folder if it is the embedded one, whose files this process can open."""
    socket = store.redis.get_connection_kwargs().get("path")
    if not (socket and folder and os.access(folder, os.R_OK | os.X_OK)):
        return None
    from goalq.embedded.paths import socket_path

    return Path(folder) if socket_path(Path(folder)) == Path(socket) else None


class _FileSync:
    """Syncs the embedded server's append-only files itself: Redis has no command that syncs at once."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._lock = threading.Lock()
        self._covers_until = 0.0

    def __call__(self) -> None:
        asked = time.perf_counter()
        with self._lock:
            if self._covers_until > asked:  # A sync that began after this request has ended.
                return
            began = time.perf_counter()
            while self._store.read(_holds_back):
                time.sleep(POLL_SECONDS)
            # Redis 6 has one file, which a rewrite replaces. Later ones add a file, and delete the one
            # before only once its content is on disk elsewhere.
            single = list(self._folder.glob("appendonly.aof"))
            for path in [*single, self._folder] if single else self._folder.glob("appendonlydir/*.incr.aof"):
                with suppress(FileNotFoundError):
                    _sync_file(path)
            self._covers_until = began


def _holds_back(redis: Redis) -> bool:
    """Whether changes may still be in Redis's buffer, where they stay only during a sync of its own."""
    facts: Any = redis.info("persistence")
    return bool(facts["aof_buffer_length"] and facts["aof_pending_bio_fsync"])


def _sync_file(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if sys.platform == "darwin":  # There fsync leaves the data in the drive's cache.
            import fcntl

            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
