"""Where faults enter a process: the write of a message, and the store's run of its scripts."""

import time
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from goalq import redis_keys
from goalq.broker import outbox
from goalq.settings import DEFAULT_QUEUE
from goalq.store.scripting.scripts import Write
from goalq.store.store import Reply, Store

Message = dict[str, Any]


def around_publish(handle: Callable[[Message, Callable[[Message], None]], None]) -> None:
    """`handle` gets each message for the workers' queue, and the function that really sends one."""
    push = outbox.push

    @wraps(push)
    def intercepted(store: Store, name: str, messages: list[Message]) -> None:
        if name not in redis_keys.broker_lists(DEFAULT_QUEUE):
            return push(store, name, messages)
        for message in messages:
            handle(message, lambda sent: push(store, name, [sent]))
        return None

    outbox.push = intercepted


def after_scripts(observe: Callable[[Sequence[Write], Reply, float], None]) -> None:
    """`observe` gets each trip to the store before the caller does: the scripts, the reply and its start."""
    run = Store.run_together

    @wraps(run)
    def observed(store: Store, writes: Sequence[Write]) -> Reply:
        sent = time.time()
        reply = run(store, writes)
        observe(writes, reply, sent)
        return reply

    Store.run_together = observed
