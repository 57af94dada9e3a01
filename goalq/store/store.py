"""The connection to Redis, which runs the store's scripts and reads, and retries through a restart."""

import copy
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from redis import exceptions

from goalq import redis_keys
from goalq.connection import connect, describe
from goalq.errors import SetupError, StoreFull, StoreUnavailable
from goalq.store import scripts
from goalq.store.records import Window
from goalq.store.script_connection import ScriptConnection
from goalq.store.scripts import Write

T = TypeVar("T")

# A server that was never reached is more likely a wrong address than one that is restarting.
FIRST_RETRY_TIMEOUT_SECONDS = 2
RETRY_TIMEOUT_SECONDS = 30

FULL = "Redis has no memory to spare. Raise its maxmemory, or lower GOALQ_KEEP_SECONDS."
_PASSING = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.MasterDownError,
)


@dataclass(frozen=True)
class Reply:
    """A script's reply. If it `refused`, it changed nothing."""

    fields: dict[str, Any]
    data: list[bytes]

    @property
    def refused(self) -> str | None:
        """Why the script refused, or None."""
        return self.fields.get("refused")

    @property
    def detail(self) -> Any:
        """The value that explains a refusal."""
        return self.fields.get("detail")

    @property
    def windows(self) -> list[Window]:
        """The work that became ready, which the caller must publish."""
        return [Window.model_validate(window) for window in self.fields.get("windows", ())]


class Store:
    def __init__(self, url: str, patience: float = RETRY_TIMEOUT_SECONDS) -> None:
        self.url = url
        self.redis = connect(url)
        self._wire = ScriptConnection(self.redis.connection_pool)
        self._patience = patience
        self._opened = False

    def with_retry_timeout(self, seconds: float) -> Self:
        """Return the same store, set to retry for `seconds` while Redis is unreachable."""
        other = copy.copy(self)
        other._patience = seconds
        return other

    def open(self) -> None:
        """Check that Redis answers and holds a format that this version reads."""
        if not self._opened:
            self._attempt(self._check_format, min(self._patience, FIRST_RETRY_TIMEOUT_SECONDS))
            self._opened = True

    def close(self) -> None:
        """Close the connections."""
        self.redis.close()

    def run(self, name: str, args: dict[str, Any], *data: str | bytes) -> Reply:
        """Run a script. Each is safe to send again when its reply was lost."""
        return self.run_together([Write(name, args, data)])

    def run_together(self, writes: Sequence[Write]) -> Reply:
        """Run scripts on one job in one trip. None but the first may refuse; the reply is the last one's."""
        call = scripts.ScriptCall(writes)
        first, *rest = self.read(lambda _: call.send(self._wire))
        return Reply(json.loads(first) or {}, rest)

    def read(self, commands: Callable[[Any], T]) -> T:
        """Call `commands` with the Redis client, retrying while Redis is unreachable."""
        self.open()
        return self._attempt(commands, self._patience)

    def snapshot(self, commands: Callable[[Any], object]) -> list[Any]:
        """Run the commands that `commands` queues atomically, and return their replies."""

        def together(redis: Any, atomic: bool = True) -> list[Any]:
            with redis.pipeline(transaction=atomic) as pipeline:
                commands(pipeline)
                return list(pipeline.execute())

        try:
            return self.read(together)
        except StoreFull:
            # A full Redis refuses even a transaction of reads, and its goals must stay readable.
            return self.read(lambda redis: together(redis, atomic=False))

    def _attempt(self, commands: Callable[[Any], T], patience: float) -> T:
        give_up_at, pause = None, 0.0
        while True:
            try:
                return commands(self.redis)
            except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
                raise SetupError(f"Redis at {describe(self.url)} refused the login: {error}") from None
            except exceptions.RedisError as error:
                self._raise_unless_passing(error)
                give_up_at = give_up_at or time.monotonic() + patience
                if time.monotonic() >= give_up_at:
                    raise StoreUnavailable(f"Cannot reach Redis at {describe(self.url)}: {error}") from None
            time.sleep(pause)
            pause = min(2 * pause + 0.02, 0.25)

    def _raise_unless_passing(self, error: exceptions.RedisError) -> None:
        if isinstance(error, exceptions.OutOfMemoryError) or "OOM command not allowed" in str(error):
            raise StoreFull(FULL) from None
        if isinstance(error, _PASSING) or str(error).startswith(("BUSY", "MISCONF")):
            return
        if "READONLY" in str(error):
            # A script that met a demoted master. New connections go to the new one.
            self.redis.connection_pool.disconnect(inuse_connections=False)
        elif self._opened:
            raise error
        else:
            raise SetupError(f"{describe(self.url)} is not a usable Redis: {error}") from None

    def _check_format(self, redis: Any) -> None:
        found = redis.get(redis_keys.FORMAT_KEY)
        if found is None:
            redis.set(redis_keys.FORMAT_KEY, redis_keys.FORMAT_VERSION, nx=True)
        elif found != str(redis_keys.FORMAT_VERSION).encode():
            raise SetupError(
                f"Redis at {describe(self.url)} holds goalq's format {found.decode(errors='replace')}, "
                f"newer than the format {redis_keys.FORMAT_VERSION} that this version reads. Upgrade goalq."
            )
