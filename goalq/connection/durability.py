"""Warnings about a Redis that is set up as a cache."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from redis import Redis, ResponseError


def durability_warnings(redis: Redis) -> list[str]:
    """Return a sentence for each way in which this server can lose goals.

    Settings that the server will not show are skipped.
    """
    facts = {**if_allowed(redis.info, "memory"), **if_allowed(redis.info, "persistence")}
    return [*_eviction(facts), *_persistence(redis, facts)]


def _eviction(facts: Mapping[str, Any]) -> Iterator[str]:
    # With no memory limit nothing is evicted, whatever the policy.
    policy = facts.get("maxmemory_policy", "noeviction")
    if policy != "noeviction" and facts.get("maxmemory") != 0:
        yield (
            f"Redis evicts keys when it is full (maxmemory-policy is {policy}), which can lose goals. "
            "Set maxmemory-policy to noeviction."
        )


def _persistence(redis: Redis, facts: Mapping[str, Any]) -> Iterator[str]:
    if facts.get("aof_enabled") != 0:
        return
    snapshots = if_allowed(redis.config_get, "save").get("save")
    if snapshots is None:
        risk = "has no append-only file: a crash loses all that no snapshot holds"
    elif snapshots:
        risk = "saves snapshots only: a crash loses the work since the last one, and tools may run again"
    else:
        risk = "saves nothing to disk: a restart loses every goal"
    yield f"Redis {risk}. Set appendonly to yes."


def if_allowed(command: Callable[[str], Any], subject: str) -> Mapping[str, Any]:
    """Return the reply to INFO or CONFIG GET, or nothing if the server will not tell."""
    try:
        return dict(command(subject))
    except ResponseError:  # Hosted services rename CONFIG, and an ACL may forbid either command.
        return {}
