"""Where faults enter a process: kombu's write of a message, and the store's run of its scripts."""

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


def after_scripts(observe: Callable[[Sequence[Write], Reply], None]) -> None:
    """`observe` gets the scripts of each trip to the store, and their reply before the caller does."""
    run = Store.run_together

    @wraps(run)
    def observed(store: Store, writes: Sequence[Write]) -> Reply:
        reply = run(store, writes)
        observe(writes, reply)
        return reply

    Store.run_together = observed
