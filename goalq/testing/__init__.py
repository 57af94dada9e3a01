"""Test goals without a provider or a Redis server: a scripted model and an in-memory store."""

from typing import TYPE_CHECKING, Any

from goalq.testing.scripted_model.model import ScriptedModel
from goalq.testing.scripted_model.protocol import Call, Raw, Request, call

if TYPE_CHECKING:
    from goalq.testing.fake_redis.server import memory_redis
    from goalq.testing.tool_calls import calling

__all__ = ["Call", "Raw", "Request", "ScriptedModel", "call", "calling", "memory_redis"]


def __getattr__(name: str) -> Any:
    # fakeredis is slow to import, and most users of the scripted model do not need it.
    if name == "memory_redis":
        from goalq.testing.fake_redis.server import memory_redis

        return memory_redis
    if name == "calling":
        from goalq.testing.tool_calls import calling

        return calling
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
