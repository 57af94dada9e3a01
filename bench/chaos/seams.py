"""Where faults enter a process: kombu's write of a message, and the store's run of its scripts."""

import time
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from kombu.transport.redis import Channel

from goalq.settings import DEFAULT_QUEUE
from goalq.store.scripting.scripts import Write
from goalq.store.store import Reply, Store

Message = dict[str, Any]


def around_publish(handle: Callable[[Message, Callable[[Message], None]], None]) -> None:
    """`handle` gets each message for the workers' queue, and the function that really sends one."""
    put = Channel._put

    @wraps(put)
    def intercepted(channel: Any, queue: str, message: Message, **options: Any) -> None:
        if queue == DEFAULT_QUEUE:
            handle(message, lambda sent: put(channel, queue, sent, **options))
        else:
            put(channel, queue, message, **options)

    Channel._put = intercepted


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
