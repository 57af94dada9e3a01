"""A goal as one JSON document: what `export` gives, the archive holds and `replay` reads.

Its `keys` are the goal's Redis keys, whatever their types, so a new part in `GOAL_PARTS` needs no code here.
"""

import base64
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from goalq.errors import InvalidInput
from goalq.redis_keys import GOAL_PARTS, key

FORMAT, VERSION = "goalq.goal", 1

Keys = dict[str, dict[str, Any]]
"""The `type` and `value` of each part that exists. Bytes that are not UTF-8 are `{"base64": ...}`."""
Read = Callable[[Callable[[Any], object]], list[Any]]
Command = list[str | bytes]

_READ: dict[str, Callable[[Any, str], object]] = {
    "string": lambda redis, name: redis.get(name),
    "hash": lambda redis, name: redis.hgetall(name),
    "list": lambda redis, name: redis.lrange(name, 0, -1),
    "set": lambda redis, name: redis.smembers(name),
    "zset": lambda redis, name: redis.zrange(name, 0, -1, withscores=True),
    "stream": lambda redis, name: redis.xrange(name),
}
# Lua cannot pass many more words than this to one command.
_WORDS_PER_COMMAND = 2000


def of(goal_id: str, keys: Keys) -> dict[str, Any]:
    """Return the document that holds these keys."""
    return {"format": FORMAT, "version": VERSION, "id": goal_id, "keys": keys}


def checked(document: Any, name: str) -> dict[str, Any]:
    """Return the document, if it is one that this version reads. `name` says where it came from."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InvalidInput(f"{name} is not a goal's export. Make one with: goalq export ID -o FILE")
    if document.get("version") != VERSION:
        raise InvalidInput(
            f"{name} is an export of version {document.get('version')!r}, and this goalq reads version "
            f"{VERSION}. Upgrade goalq."
        )
    return document


def read_keys(goal_id: str, read: Read) -> Keys:
    """Read all of a goal's keys from one moment. `read` returns the replies to the commands it is given."""
    names = [key(part, goal_id) for part in GOAL_PARTS]
    types = ["none"] * len(names)

    def commands(redis: Any) -> None:
        for name in names:
            redis.type(name)
        for name, kind in zip(names, types, strict=True):
            if kind != "none":
                _READ[kind](redis, name)

    while True:
        replies = read(commands)
        expected, types = types, [kind.decode() for kind in replies[: len(names)]]
        if types == expected:
            present = [(part, kind) for part, kind in zip(GOAL_PARTS, types, strict=True) if kind != "none"]
            pairs = zip(present, replies[len(names) :], strict=True)
            return {part: {"type": kind, "value": _as_json(value)} for (part, kind), value in pairs}


def commands(goal_id: str, keys: Keys) -> Iterator[Command]:
    """Yield the Redis commands that write the keys."""
    for part, stored in keys.items():
        name, value = key(part, goal_id), stored["value"]
        match stored["type"]:
            case "string":
                yield ["SET", name, as_bytes(value)]
            case "hash":
                yield from _split("HSET", name, chain.from_iterable(value.items()))
            case "list" | "set":
                yield from _split("RPUSH" if stored["type"] == "list" else "SADD", name, iter(value))
            case "zset":
                yield from _split("ZADD", name, (w for member, score in value for w in (repr(score), member)))
            case "stream":
                for entry, fields in value:
                    yield ["XADD", name, entry, *map(as_bytes, chain.from_iterable(fields.items()))]


def _split(command: str, name: str, words: Iterator[Any]) -> Iterator[Command]:
    while some := list(islice(words, _WORDS_PER_COMMAND)):
        yield [command, name, *map(as_bytes, some)]


def _as_json(reply: Any) -> Any:
    if isinstance(reply, dict):
        return {name.decode(errors="surrogateescape"): _as_json(reply[name]) for name in sorted(reply)}
    if isinstance(reply, list | tuple | set):
        return [_as_json(part) for part in (sorted(reply) if isinstance(reply, set) else reply)]
    try:
        return reply.decode() if isinstance(reply, bytes) else reply
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(reply).decode()}


def as_bytes(value: Any) -> bytes:
    """Return the bytes that a value in a document stands for."""
    if isinstance(value, dict):
        return base64.b64decode(value["base64"])
    return str.encode(value, errors="surrogateescape")
