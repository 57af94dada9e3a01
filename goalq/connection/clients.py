"""Redis clients that never retry: only the store knows whether a command is safe to repeat."""

from typing import Any

import redis
import redis.asyncio

from goalq.connection.url import Address, netloc, parse

CONNECT_SECONDS = 5
# Callers block for 5 s at most, so a longer silence means that the server is gone.
SILENCE_SECONDS = 15
# A silent sentinel must cost little, because the next one is asked only afterwards.
SENTINEL_SECONDS = 2
# A pool grows only to the number of simultaneous commands. Any cap would either raise or let
# blocking reads starve the heartbeat.
UNCAPPED = 2**31


def connect(url: str, reply_seconds: float = SILENCE_SECONDS) -> redis.Redis:
    """Create a thread-safe Redis client. It connects at its first command."""
    client: redis.Redis = _client(redis, parse(url), reply_seconds)
    return client


def connect_async(url: str) -> redis.asyncio.Redis:
    """Create a Redis client for asyncio."""
    client: redis.asyncio.Redis = _client(redis.asyncio, parse(url), SILENCE_SECONDS)
    return client


def sentinel_options(address: Address) -> dict[str, Any]:
    """How to reach the sentinels themselves, as opposed to the master that they name."""
    limits = {"socket_timeout": SENTINEL_SECONDS, "socket_connect_timeout": SENTINEL_SECONDS}
    tls = {"ssl": True, **address.sentinel_tls} if address.sentinel_tls else {}
    return {"protocol": 2, "max_connections": UNCAPPED, **limits, **tls, **address.sentinel_login}


def _client(library: Any, address: Address, reply_seconds: float) -> Any:
    # `Redis(...)` retries ten times by default; a client made from a pool does not.
    options = {
        "db": address.db,
        "protocol": 2,
        "max_connections": UNCAPPED,
        "socket_timeout": reply_seconds,
        "socket_connect_timeout": min(CONNECT_SECONDS, reply_seconds),
        **address.login,
        **address.tls,
    }
    if address.master:
        sentinels = _sentinels(library, address)
        return sentinels.master_for(address.master, ssl=bool(address.tls), socket_keepalive=True, **options)
    return library.Redis.from_pool(library.ConnectionPool(**_endpoint(library, address), **options))


def _sentinels(library: Any, address: Address) -> Any:
    class Named(library.Redis):  # type: ignore[misc]
        """A failed search quotes each sentinel's client, which would take 500 characters."""

        def __str__(self) -> str:
            options = self.get_connection_kwargs()
            return netloc(options["host"], options["port"])

    group = library.Sentinel([], sentinel_kwargs=sentinel_options(address))
    group.sentinels = [Named(host=host, port=port, **group.sentinel_kwargs) for host, port in address.hosts]
    return group


def _endpoint(library: Any, address: Address) -> dict[str, Any]:
    if address.socket:
        return {"connection_class": library.UnixDomainSocketConnection, "path": address.socket}
    host, port = address.hosts[0]
    kind = library.SSLConnection if address.tls else library.Connection
    return {"connection_class": kind, "host": host, "port": port, "socket_keepalive": True}
