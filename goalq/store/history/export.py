"""Exporting a goal."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

from goalq.errors import NotFound
from goalq.security.redaction import HIDDEN
from goalq.serialization.json_codec import dumps
from goalq.serialization.model_dump import json_form
from goalq.store import document
from goalq.store.goals import queries
from goalq.store.goals.reader import read_goal
from goalq.store.store import Store

EARLIER_GOALS = 100


def export(store: Store, goal_id: str, tenant: str | None) -> dict[str, Any]:
    """Return the goal's document, with its report for people and the goals that it follows for a replay."""
    report = json_form(queries.goal(store, goal_id, tenant))
    chain = [_document(store, goal_id, tenant)]
    with suppress(NotFound):
        while (earlier := _spec(chain[-1]["keys"]).get("follows")) and len(chain) <= EARLIER_GOALS:
            chain.append(_document(store, earlier, tenant))
    keys = chain[0].pop("keys")
    return chain[0] | {"goal": report, "keys": keys, "earlier": chain[1:]}


def _document(store: Store, goal_id: str, tenant: str | None) -> dict[str, Any]:
    keys = document.read_keys(goal_id, partial(read_goal, store, goal_id))
    queries.checked(keys["goal"]["value"]["state"].encode() if "goal" in keys else None, goal_id, tenant)
    if "webhook" in (spec := _spec(keys)):
        # Such a URL often holds a secret, and an export ends up in tickets and repositories.
        keys["goal"]["value"]["spec"] = dumps(spec | {"webhook": HIDDEN})
    return document.of(goal_id, keys)


def _spec(keys: document.Keys) -> dict[str, Any]:
    return dict(json.loads(keys["goal"]["value"]["spec"]))
