"""Test goals without a provider or a Redis server: a scripted model and an in-memory store."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from goalq.testing.scripted_model.model import ScriptedModel
from goalq.testing.scripted_model.protocol import Call, Raw, Request, call

if TYPE_CHECKING:
    from collections.abc import Callable

    from goalq.embedded.memory_redis.server import memory_redis
    from goalq.testing.policies import verdict
    from goalq.testing.tool_calls import calling

    replay: Callable[..., Any]

__all__ = ["Call", "Raw", "Request", "ScriptedModel", "call", "calling", "memory_redis", "replay", "verdict"]


def __getattr__(name: str) -> Any:
    # fakeredis is slow to import, and most users of the scripted model do not need it.
    if name == "memory_redis":
        from goalq.embedded.memory_redis.server import memory_redis

        return memory_redis
    if name == "calling":
        from goalq.testing.tool_calls import calling

        return calling
    if name == "verdict":
        from goalq.testing.policies import verdict

        return verdict
    if name == "replay":
        # It needs the workers' code, which this package must not load for any other name.
        return import_module("goalq_workers.replay").replay
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
