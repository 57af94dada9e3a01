"""Celery's broker and backend settings for a Redis URL."""

from typing import Any
from urllib.parse import quote

from goalq.connection.clients import CONNECT_SECONDS, SILENCE_SECONDS, UNCAPPED, sentinel_options
from goalq.connection.url import Address, netloc, parse


def celery_config(url: str) -> dict[str, Any]:
    """Settings that make `url` an app's broker and result backend."""
    address = parse(url)
    target = _celery_url(address)
    timeouts = {"socket_timeout": SILENCE_SECONDS, "socket_connect_timeout": CONNECT_SECONDS}
    keepalive = address.socket is None
    return {
        "broker_url": target,
        # CELERY_BROKER_URL, meant for the user's own app, overrides broker_url but not these two.
        "broker_read_url": target,
        "broker_write_url": target,
        "broker_use_ssl": dict(address.tls) or False,
        "broker_transport_options": {**timeouts, "socket_keepalive": keepalive, **_discovery(address)},
        "result_backend": target,
        "redis_backend_use_ssl": dict(address.tls) or None,
        "result_backend_transport_options": _discovery(address),
        "redis_socket_timeout": SILENCE_SECONDS,
        "redis_socket_connect_timeout": CONNECT_SECONDS,
        "redis_socket_keepalive": keepalive,
        # Left unset, redis-py raises at the 101st simultaneous command.
        "redis_max_connections": UNCAPPED,
        "worker_consumer": "goalq.broker.consumer:Consumer",
    }


def _discovery(address: Address) -> dict[str, Any]:
    if not address.master:
        return {}
    return {"master_name": address.master, "sentinel_kwargs": sentinel_options(address)}


def _celery_url(address: Address) -> str:
    username, password = (quote(address.login.get(part, ""), safe="") for part in ("username", "password"))
    login = f"{username}:{password}@" if address.login else ""
    if address.socket:
        return f"redis+socket://{login}{quote(address.socket)}?virtual_host={address.db}"
    scheme = "sentinel" if address.master else address.scheme
    return ";".join(f"{scheme}://{login}{netloc(*host)}/{address.db}" for host in address.hosts)
