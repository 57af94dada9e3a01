"""From a Redis URL, or none, to clients and Celery settings that agree on what it means."""

from goalq.connection.celery_settings import celery_config
from goalq.connection.clients import connect, connect_async
from goalq.connection.durability import durability_warnings
from goalq.connection.resolve import Location, locate, resolve_url
from goalq.connection.url import describe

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
