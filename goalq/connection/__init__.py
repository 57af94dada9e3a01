"""From a Redis URL, or none, to clients and Celery settings that agree on what it means."""

from goalq.connection.address import describe
from goalq.connection.broker import celery_config
from goalq.connection.clients import connect, connect_async
from goalq.connection.durability import durability_warnings
from goalq.connection.location import Location, locate, resolve_url

__all__ = [
    "Location",
    "celery_config",
    "connect",
    "connect_async",
    "describe",
    "durability_warnings",
    "locate",
    "resolve_url",
]
