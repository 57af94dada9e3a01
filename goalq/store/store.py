"""The connection to Redis, which runs the store's scripts and reads, and retries through a restart."""

import copy
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from redis import exceptions

from goalq import redis_keys
from goalq.connection import connect, describe, diagnosis
from goalq.connection.clients import SILENCE_SECONDS
from goalq.errors import GoalqError, SetupError, StoreFull, StoreUnavailable
from goalq.store import migrations
from goalq.store.records import Window
from goalq.store.scripting import large_values, scripts
from goalq.store.scripting.script_connection import ScriptConnection
from goalq.store.scripting.scripts import Write

T = TypeVar("T")

# A server that was never reached is more likely a wrong address than one that is restarting.
FIRST_RETRY_TIMEOUT_SECONDS = 2
RETRY_TIMEOUT_SECONDS = 30

UNREACHABLE = "Cannot reach Redis"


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
    """Runs scripts and reads on one Redis. It is thread-safe."""

    def __init__(
        self,
        url: str,
        retry_seconds: float = RETRY_TIMEOUT_SECONDS,
        reply_seconds: float = SILENCE_SECONDS,
        *,
        archive_url: str | None = None,
    ) -> None:
        self.archive_url = archive_url
        self.url = url
        self.redis = connect(url, reply_seconds)
        self._wire = ScriptConnection(self.redis.connection_pool)
        self._retry_seconds = retry_seconds
        self.sync: Callable[[], None] | None = None
        """Set by a worker whose writes must wait for the disk. See `goalq.store.disk`."""
        # Shared with the copies that `with_retry_timeout` makes.
        self._checked: set[str] = set()

    def with_retry_timeout(self, seconds: float) -> Self:
        """Return the same store, set to retry for `seconds` while Redis is unreachable."""
        other = copy.copy(self)
        other._retry_seconds = seconds
        return other

    def open(self) -> None:
        """Check that Redis answers and holds a format that this version reads, and migrate it if need be."""
        if "format" not in self._checked:
            self._attempt(self._check_format, min(self._retry_seconds, FIRST_RETRY_TIMEOUT_SECONDS))
            self._checked.add("format")

    def check_setup(self, commands: Sequence[str] = diagnosis.CLIENT_COMMANDS) -> None:
        """Raise SetupError if the server's kind, its version or the user's ACL rules out `commands`."""
        if problem := self.read(lambda redis: diagnosis.setup_problem(redis, commands)):
            raise problem
        self._checked.add("setup")

    def close(self) -> None:
        """Close the connections."""
        self.redis.close()

    def run(self, name: str, args: dict[str, Any], *data: str | bytes) -> Reply:
        """Run a script. Each is safe to send again when its reply was lost."""
        return self.run_together([Write(name, args, data)])

    def run_together(self, writes: Sequence[Write]) -> Reply:
        """Run several scripts on one job in one round trip, and return the last one's reply.

        Only the first may refuse.
        """
        # Redis does not undo the first writes of a script that meets a forbidden command.
        if "setup" not in self._checked:
            self.check_setup()
        reply = self._send(writes)
        # A change that reaches many steps is made in slices, so that Redis serves others in between.
        while goal_id := reply.fields.pop("unfinished", None):
            rest = self._send([Write("continue", {"id": goal_id})]).fields
            windows = [*reply.fields.get("windows", ()), *rest.get("windows", ())]
            reply.fields.update(rest, windows=windows)
        return reply

    def _send(self, writes: Sequence[Write]) -> Reply:
        send = partial(scripts.ScriptCall(writes).send, self._wire)
        data = [datum for write in writes for datum in write.data]
        if large_values.may_be_refused(data):
            send = partial(large_values.send_large, self.redis, send, data)
        first, *rest = self.read(lambda _: send())
        return Reply(json.loads(first) or {}, rest)

    def command(self, *words: str) -> None:
        """Send one command that is safe to repeat."""
        self.read(lambda _: self._wire.exchange(*words))

    def read(self, commands: Callable[[Any], T]) -> T:
        """Call `commands` with the Redis client, retrying while Redis is unreachable."""
        self.open()
        return self._attempt(commands, self._retry_seconds)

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

    def _attempt(self, commands: Callable[[Any], T], retry_seconds: float) -> T:
        since, pause = None, 0.0
        while True:
            try:
                return commands(self.redis)
            except exceptions.RedisError as error:
                cause = self._cause_of(error)
                if isinstance(error, exceptions.TimeoutError) or diagnosis.is_read_only(error):
                    # The idle connections are likely as silent, or lead to the same demoted master.
                    self.redis.connection_pool.disconnect(inuse_connections=False)
                if isinstance(error, exceptions.BusyLoadingError):  # So the address is right.
                    retry_seconds = self._retry_seconds
                since = since or time.monotonic()
                if not isinstance(cause, StoreUnavailable) or time.monotonic() >= since + retry_seconds:
                    raise cause from None
            time.sleep(pause)
            pause = min(2 * pause + 0.02, 0.25)

    def _cause_of(self, error: exceptions.RedisError) -> GoalqError:
        """The error to show, which is StoreUnavailable if waiting may help. Raises one that is a bug."""
        where = describe(self.url)
        if isinstance(error, exceptions.AuthenticationError):
            return SetupError(f"Redis at {where} refused the login: {error}")
        if cause := diagnosis.explain(error):
            return cause
        if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
            return StoreUnavailable(f"{UNREACHABLE} at {where}: {error}{diagnosis.hint(error)}")
        if "format" in self._checked:
            raise error
        return SetupError(f"The server at {where} is not a usable Redis: {error}")

    def _check_format(self, redis: Any) -> None:
        with redis.pipeline(transaction=False) as pipeline:
            found, done = pipeline.get(redis_keys.FORMAT_KEY).smembers(redis_keys.MIGRATIONS_KEY).execute()
        if found is None:
            redis.sadd(redis_keys.MIGRATIONS_KEY, *migrations.MIGRATIONS)
            redis.set(redis_keys.FORMAT_KEY, redis_keys.FORMAT_VERSION, nx=True)
        elif found != str(redis_keys.FORMAT_VERSION).encode():
            raise SetupError(
                f"Redis at {describe(self.url)} holds goalq's format {found.decode(errors='replace')}, "
                f"newer than the format {redis_keys.FORMAT_VERSION} that this version reads. Upgrade goalq."
            )
        else:
            migrations.migrate(redis, lambda *call: scripts.ScriptCall([Write(*call)]).send(self._wire), done)
