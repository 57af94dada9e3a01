"""One subscription that tells every stream and long poll of this process when its goal has changed."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from redis.exceptions import RedisError

from goalq.connection import connect_async
from goalq.redis_keys import key

T = TypeVar("T")
log = logging.getLogger(__name__)

# Followers read on threads of their own, so that a thousand of them cannot hold up other requests.
READERS = 4
PING_SECONDS = 5
RECONNECT_SECONDS = 0.25


class ChangeWaiter:
    """Waits for a goal's next change. Get it before reading the goal, and no change is missed."""

    def __init__(self, readers: CapacityLimiter) -> None:
        self.over = asyncio.Event()
        self._readers = readers
        self._reads: dict[Hashable, asyncio.Future[Any]] = {}

    async def read(self, read: Callable[[], T]) -> T:
        """Call `read` on one of the followers' own threads."""
        return await to_thread.run_sync(read, limiter=self._readers)

    async def read_shared(self, what: Hashable, read: Callable[[], T]) -> T:
        """Followers that ask for the same thing at once get it from one read."""
        if what not in self._reads:
            self._reads[what] = asyncio.ensure_future(self.read(read))
            self._reads[what].add_done_callback(lambda _: self._reads.pop(what).cancelled())
        found: T = await asyncio.shield(self._reads[what])
        return found

    async def wait(self, seconds: float) -> bool:
        """Whether the goal changed in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.over.wait()
        return self.over.is_set()


class Subscriptions:
    """Wakes this process's streams and long polls, from one subscription to Redis."""

    def __init__(self, url: str) -> None:
        self.closing = False
        self._url, self._warned = url, False
        self._readers = CapacityLimiter(READERS)
        self._waiters: WeakValueDictionary[str, ChangeWaiter] = WeakValueDictionary()

    def waiter(self, goal_id: str) -> ChangeWaiter:
        """Return the waiter for a goal's next change."""
        waiter = self._waiters.get(goal_id)
        if waiter is None:
            waiter = self._waiters[goal_id] = ChangeWaiter(self._readers)
        return waiter

    def close(self) -> None:
        """End every stream and long poll, since the server stops only when its requests have ended."""
        self.closing = True
        self._wake(*self._waiters)

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """Stay subscribed until the block ends."""
        listener = asyncio.create_task(self._listen())
        try:
            yield
        finally:
            self.close()
            listener.cancel()
            await asyncio.wait([listener])

    async def _listen(self) -> None:
        while not self.closing:
            try:
                async with connect_async(self._url) as redis, redis.pubsub() as subscription:
                    await subscription.subscribe(key("changes"))
                    await self._relay(subscription)
            except (RedisError, OSError) as error:
                if not self._warned:
                    log.warning("Event streams will lag until Redis takes a subscription again: %s", error)
                self._warned = True
                await asyncio.sleep(RECONNECT_SECONDS)

    async def _relay(self, subscription: Any) -> None:
        """Returns if Redis leaves a ping unanswered."""
        pinged = False
        while not self.closing:
            message = await subscription.get_message(timeout=PING_SECONDS)
            if message is None:
                if pinged:
                    return
                await subscription.ping()
            elif message["type"] == "message":
                self._wake(message["data"].decode(errors="replace"))
            elif message["type"] == "subscribe":
                self._warned = False
                # Any goal may have changed while nobody listened.
                self._wake(*self._waiters)
            pinged = message is None

    def _wake(self, *goal_ids: str) -> None:
        for goal_id in goal_ids:
            if waiter := self._waiters.pop(goal_id, None):
                waiter.over.set()
