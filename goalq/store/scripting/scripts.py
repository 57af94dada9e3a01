"""Loads the Lua scripts and encodes their calls."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from redis.exceptions import NoScriptError

from goalq import redis_keys
from goalq.store.scripting.lua_linker import inline_keys, link
from goalq.store.scripting.script_connection import ScriptConnection

_LIBRARY = (
    "state",
    "index",
    "usage",
    "archive",
    "batches",
    "phases",
    "origins",
    "staging",
    "graph",
    "keys",
    "goal",
    "batching",
    "commit",
    "signals",
    "deletion",
    "erasure",
    "budget",
    "effects",
    "decisions",
    "together",
)
_NESTING = (dict, list)
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Write(NamedTuple):
    """One script's name, arguments and data."""

    script: str
    args: dict[str, Any]
    data: Sequence[str | bytes] = ()


class ScriptCall:
    """An encoded call of one or more scripts."""

    def __init__(self, writes: Sequence[Write]) -> None:
        self._source, self._digest = _compiled(*(write.script for write in writes))
        parts = [{"args": _without_none(write.args), "data": len(write.data)} for write in writes]
        control = _encode(parts[0]["args"] if len(writes) == 1 else {"parts": parts}).encode(errors="replace")
        self._argv = [control, *(datum for write in writes for datum in write.data)]

    def send(self, wire: ScriptConnection) -> list[bytes]:
        """Run the script by its digest, or by its source if Redis does not have it."""
        try:
            return wire.exchange(b"EVALSHA", self._digest, b"0", *self._argv)
        except NoScriptError:
            return wire.exchange(b"EVAL", self._source, b"0", *self._argv)


def source(*names: str) -> str:
    """Return the shared Lua library, followed by one script or by several to run as one."""
    bodies = [text(name) for name in names]
    if len(bodies) > 1:
        functions = ", ".join(f"function()\n{body}\nend" for body in bodies)
        bodies = [f"return run_together({{{functions}}})"]
    return with_library(bodies[0])


def with_library(body: str) -> str:
    """Return a script after the parts of the library that it uses."""
    library = "\n".join([redis_keys.lua_constants(), *(text(f"lib/{part}") for part in _LIBRARY)])
    prefixes = {part: redis_keys.key(part) for part in redis_keys.GOAL_PARTS + redis_keys.SHARED_PARTS}
    return link(inline_keys(library, prefixes), inline_keys(body, prefixes))


def text(name: str) -> str:
    """Read one Lua file."""
    return files("goalq.store").joinpath(f"lua/{name}.lua").read_text(encoding="utf-8")


@cache
def _compiled(*names: str) -> tuple[bytes, bytes]:
    whole = source(*names).encode()
    return whole, hashlib.sha1(whole, usedforsecurity=False).hexdigest().encode()


def _without_none(value: Any) -> Any:
    """cjson reads null as a true value."""
    if isinstance(value, list):
        return [_without_none(part) if part and isinstance(part, _NESTING) else part for part in value]
    return {
        name: _without_none(part) if part and isinstance(part, _NESTING) else part
        for name, part in value.items()
        if part is not None
    }
