"""Notices a value that is too large for Redis, which says so only by closing the connection."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from redis import Redis, exceptions

from goalq.errors import LimitExceeded

T = TypeVar("T")

LIMITS = ("proto-max-bulk-len", "client-query-buffer-limit")
# Neither limit can be set below 1 MB, and a character takes up to 4 bytes.
_SAFE_LENGTH = 250_000
_TRIES = 3


class ValueTooLarge(LimitExceeded):
    """Redis does not accept a value of this size."""


def may_be_refused(values: Sequence[str | bytes]) -> bool:
    """Whether some Redis could refuse the values for their size."""
    return sum(map(len, values)) > _SAFE_LENGTH


def send_large(redis: Redis, send: Callable[[], T], values: Sequence[str | bytes]) -> T:
    """Call `send`. Raises ValueTooLarge if it keeps losing its connection while Redis answers others."""
    for _ in range(_TRIES):
        try:
            return send()
        except exceptions.ConnectionError:
            redis.ping()
        except exceptions.ResponseError as error:
            if not str(error).startswith("Protocol error"):
                raise
    size = max(len(value if isinstance(value, bytes) else value.encode()) for value in values)
    raise ValueTooLarge(f"Redis refuses a value of {size:,} bytes, which is over {_limit(redis, size)}.")


def _limit(redis: Redis, size: int) -> str:
    with suppress(exceptions.ResponseError, KeyError):  # Hosted services rename CONFIG.
        for name in LIMITS:
            if size > (limit := int(redis.config_get(name)[name] or size)):
                return f"its {name} of {limit:,}"
    return f"its {', its '.join(LIMITS)} or the limit of a proxy"
