"""Where faults enter a process: kombu's write of a message, and the store's run of a script."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from kombu.transport.redis import Channel

from goalq.settings import DEFAULT_QUEUE
from goalq.store.link import Reply, Store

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


def after_script(observe: Callable[[str, dict[str, Any], Reply], None]) -> None:
    """`observe` gets each script's name, arguments and reply, before the caller does."""
    run = Store.run

    @wraps(run)
    def observed(store: Store, name: str, args: dict[str, Any], *data: Any, **options: Any) -> Reply:
        reply = run(store, name, args, *data, **options)
        observe(name, args, reply)
        return reply

    Store.run = observed
