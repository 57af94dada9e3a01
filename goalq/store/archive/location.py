"""Which archive belongs to this Redis, and where in it a goal's objects are.

The archive and Redis hold the same random id. It keeps a worker with a wrong path or an unmounted volume
from moving goals to where nobody else finds them, and an erasure from succeeding in the wrong place.
"""

import hashlib
from uuid import uuid4

from goalq.errors import ArchiveUnavailable
from goalq.redis_keys import key
from goalq.store.archive.objects import Objects, objects_at
from goalq.store.store import Store

_ID_FOLDER = "ids/"


def folder_of(rank: str) -> str:
    """Return the folder of a goal's objects. It hides the goal's id. Lua's `purge_later` names it too."""
    return "goals/" + hashlib.sha1(rank.encode(), usedforsecurity=False).hexdigest()


def url_of(store: Store) -> str | None:
    """Return this process's setting, or else the URL that was first used. None if there is none."""
    if store.archive_url:
        return store.archive_url
    recorded = store.read(lambda redis: redis.hget(key("archive"), "url"))
    return recorded.decode() if recorded else None


def read(store: Store, name: str) -> bytes | None:
    """Return an object, or None if the archive is the right one and does not have it."""
    found = _objects(store).get(name)
    return verified(store).get(name) if found is None else found


def verified(store: Store) -> Objects:
    """Return the archive, once it has answered and is known to be this Redis's. The first use pairs them."""
    objects = _objects(store)
    paired, url = store.read(lambda redis: redis.hmget(key("archive"), "id", "url"))
    if paired is None:
        # The object comes first, so that a crash or a rival leaves only a spare one.
        proposed = uuid4().hex
        objects.put(_ID_FOLDER + proposed, b"")
        paired, url = store.run("archive_pair", {"id": proposed, "url": objects.url}).data
    if objects.get(_ID_FOLDER + paired.decode()) is None:
        raise ArchiveUnavailable(
            f"{objects.url} is not this Redis's archive, which was set up at {url.decode()}: it has no "
            f"{_ID_FOLDER}{paired.decode()}. Check GOALQ_ARCHIVE_URL, and that the volume is mounted."
        )
    return objects


def _objects(store: Store) -> Objects:
    if url := url_of(store):
        return objects_at(url)
    raise ArchiveUnavailable("Part of this goal is in an archive, and GOALQ_ARCHIVE_URL is not set.")
