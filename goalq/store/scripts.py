"""From the Lua files to a call on the wire."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from hiredis import pack_command
from redis.exceptions import NoScriptError

from goalq.store import keys

_LIBRARY = ("state", "phases", "graph", "goal", "budget", "effects", "together")


class Write(NamedTuple):
    script: str
    args: dict[str, Any]
    data: Sequence[str | bytes] = ()


class Call:
    def __init__(self, writes: Sequence[Write]) -> None:
        self._source, self._digest = _compiled(*(write.script for write in writes))
        parts = [{"args": write.args, "data": len(write.data)} for write in writes]
        args = writes[0].args if len(writes) == 1 else {"parts": parts}
        control = json.dumps(_without_none(args), ensure_ascii=False).encode(errors="replace")
        self._argv = [control, *(datum for write in writes for datum in write.data)]

    def send(self, redis: Any) -> list[bytes]:
        try:
            return self._exchange(redis, b"EVALSHA", self._digest)
        except NoScriptError:
            return self._exchange(redis, b"EVAL", self._source)

    def _exchange(self, redis: Any, command: bytes, script: bytes) -> list[bytes]:
        """Goes round the client's retries, hooks and metrics, which cost more than the trip."""
        pool = redis.connection_pool
        connection = pool.get_connection()
        try:
            words: Any = (command, script, b"0", *self._argv)
            connection.send_packed_command([pack_command(words)])
            reply: list[bytes] = connection.read_response()
            return reply
        finally:
            pool.release(connection)


def source(*names: str) -> str:
    """The library, then the script; or several scripts to be run as one."""
    bodies = [text(name) for name in names]
    if len(bodies) > 1:
        functions = ", ".join(f"function()\n{body}\nend" for body in bodies)
        bodies = [f"return together({{{functions}}})"]
    return "\n".join([keys.lua_table(), *(text(f"lib/{part}") for part in _LIBRARY), *bodies])


def text(name: str) -> str:
    return files("goalq.store").joinpath(f"lua/{name}.lua").read_text(encoding="utf-8")


@cache
def _compiled(*names: str) -> tuple[bytes, bytes]:
    whole = source(*names).encode()
    return whole, hashlib.sha1(whole, usedforsecurity=False).hexdigest().encode()


def _without_none(value: Any) -> Any:
    """cjson reads null as a true value."""
    if isinstance(value, dict):
        return {name: _without_none(part) for name, part in value.items() if part is not None}
    return [_without_none(part) for part in value] if isinstance(value, list) else value
