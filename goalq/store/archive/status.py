"""How the archive is doing, for `doctor` and the metrics."""

from dataclasses import dataclass

from goalq.redis_keys import key
from goalq.store.store import Store


@dataclass(frozen=True)
class ArchiveStatus:
    """What Redis knows. Reading it makes no request to the archive."""

    url: str | None
    """Where the archive was set up. None if no worker has used one."""
    error: str | None
    """Why a worker could not use it, within the last few seconds."""
    ended_goals: int
    """Ended goals that are still in Redis."""


def read(store: Store) -> ArchiveStatus:
    """Read the archive's status."""
    url, error, ended = store.snapshot(
        lambda redis: [
            redis.hget(key("archive"), "url"),
            redis.get(key("archive", "error")),
            redis.zcard(key("ended")),
        ]
    )
    return ArchiveStatus(url and url.decode(), error and error.decode(), ended)


def report_error(store: Store, message: str, seconds: float) -> None:
    """Note why this worker cannot use the archive, for that many seconds."""
    store.run("archive_status", {"ms": seconds * 1000}, message)


def clear_error(store: Store) -> None:
    """Note that the archive answers again."""
    store.read(lambda redis: redis.delete(key("archive", "error")))
