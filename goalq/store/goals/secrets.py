"""A goal's secrets. They are in a key that is no part of its document, until the goal ends."""

import json
from collections.abc import Mapping

from goalq.errors import InvalidInput
from goalq.goal.secrets import parse_secrets
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.records import GoalRecord
from goalq.store.store import Store


def read(store: Store, goal: GoalRecord) -> dict[str, str]:
    """Return the secrets that the goal still has. A goal that never had any costs no round trip."""
    stored = goal.secrets and store.read(lambda redis: redis.get(key("secrets", goal.id)))
    return dict(json.loads(stored)) if stored else {}


def gone(store: Store, goal: GoalRecord) -> list[str]:
    """Name the secrets that must be given again before the goal can go on."""
    return sorted(set(goal.secrets) - read(store, goal).keys())


def to_keep(secrets: Mapping[str, str]) -> dict[str, object] | None:
    """Return the `secrets` argument of a script that calls `keep_secrets`."""
    return {"names": sorted(secrets), "values": dumps(secrets)} if secrets else None


def renewed(store: Store, goal: GoalRecord, given: Mapping[str, str] | None) -> dict[str, object] | None:
    """Return `to_keep` for a goal that is to go on. Raises InvalidInput, naming the secrets that it lacks."""
    secrets = read(store, goal) | parse_secrets(given)
    if missing := [name for name in goal.secrets if name not in secrets]:
        raise InvalidInput(
            f"Goal {goal.id} lost its secrets when it ended. Give these again: {', '.join(missing)}."
        )
    return to_keep(secrets)
