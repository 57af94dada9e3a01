"""Writes Celery's messages to the broker's lists, in a fraction of the time that kombu's producer takes."""

from base64 import b64encode
from collections import defaultdict
from typing import Any, Self
from uuid import uuid4

from kombu.exceptions import OperationalError

from goalq.errors import GoalqError
from goalq.redis_keys import PRIORITY_STEPS, broker_lists
from goalq.serialization.json_codec import dumps
from goalq.store.store import Store

Message = dict[str, Any]


class Outbox:
    """Stands in for a producer. When its block ends, it sends the messages of each list as one command."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lists: defaultdict[str, list[Message]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for name, messages in self._lists.items():
                push(self._store, name, messages)
        except GoalqError as error:
            raise OperationalError(str(error)) from None

    def publish(self, body: Any, *, routing_key: str, priority: int, headers: Message, **_: Any) -> None:
        """Add a task's message, in the envelope that kombu's Redis transport reads."""
        properties = {
            "correlation_id": headers["id"],
            "delivery_info": {"exchange": "", "routing_key": routing_key},
            "delivery_tag": uuid4().hex,
            "priority": priority,
            "body_encoding": "base64",
        }
        message = {
            "body": b64encode(dumps(body).encode()).decode(),
            "content-encoding": "utf-8",
            "content-type": "application/json",
            "headers": headers,
            "properties": properties,
        }
        self._lists[broker_lists(routing_key)[PRIORITY_STEPS.index(priority)]].append(message)


def push(store: Store, name: str, messages: list[Message]) -> None:
    """Add messages to the end of one of the broker's lists."""
    store.command("LPUSH", name, *map(dumps, messages))
