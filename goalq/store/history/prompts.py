"""How prompts are stored, so that they grow with the turns of a step and not with their square.

A goal's hash of prompts has two kinds of field:

- `<entry>:<job>` is one request. It names an earlier one as its `base`, and holds only what differs.
- `#<digest>` is a piece that requests share: a tool, a schema, or a passage of instructions or context.
"""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from goalq.errors import NotFound
from goalq.model.calls import ChatMessage
from goalq.model.prompt import Prompt
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.goals import queries
from goalq.store.goals.reader import read_goal
from goalq.store.store import Store

# Shorter text costs less to repeat than to share.
PASSAGE_CHARACTERS = 300
_LINES_PER_PASSAGE = 8
_PLAIN_FIELDS = ("role", "model", "temperature", "max_tokens", "claimed_at")
_FIELDS = (*_PLAIN_FIELDS, "tools", "response_schema", "toolbox")


@dataclass(frozen=True)
class Recorded:
    """A prompt, with what a replay needs to know of its job."""

    prompt: Prompt
    toolbox: dict[str, Any]
    """The job's tools and agents."""
    claimed_at: int
    """When the job read the state that the prompt tells of."""


class PromptEncoder:
    """Turns the prompts of one job into fields of the hash. `hide` removes secrets from a JSON value."""

    def __init__(self, job: str, hide: Callable[[Any], Any]) -> None:
        self._job, self._hide = job, hide
        self._fields: dict[str, str] = {}

    def encode(self, recorded: Recorded, base: Recorded | None) -> dict[str, str]:
        """Return the fields that store `recorded`, given that `base` is stored."""
        self._fields = {}
        now, before = _values(recorded), _values(base) if base else {}
        record: dict[str, Any] = {"base": base.prompt.entry} if base else {}
        record |= {name: self._field(name, now[name]) for name in _FIELDS if now[name] != before.get(name)}
        messages, earlier = recorded.prompt.messages, base.prompt.messages if base else []
        record["messages"] = {
            position: self._message(message)
            for position, message in enumerate(messages)
            if position >= len(earlier) or message != earlier[position]
        }
        if len(messages) < len(earlier):
            record["length"] = len(messages)
        return self._fields | {f"{recorded.prompt.entry}:{self._job}": dumps(record)}

    def _field(self, name: str, value: Any) -> Any:
        if name in _PLAIN_FIELDS or value is None:
            return value
        if name == "tools":
            return self._share([self._tool(tool) for tool in value])
        if name == "toolbox":
            tools = [[self._tool(tool), effect, *self._hide(rest)] for tool, effect, *rest in value["tools"]]
            return self._share({"tools": tools, "agents": self._hide(value["agents"])})
        return self._share(self._hide(value))

    def _tool(self, definition: dict[str, Any]) -> str:
        name, text = _encoded_tool(_ByIdentity(definition), self._hide)
        self._fields[name] = text
        return name

    def _message(self, message: ChatMessage) -> ChatMessage:
        hidden: ChatMessage = self._hide(message)
        text = hidden.get("content")
        shareable = hidden.get("role") in ("system", "user") and isinstance(text, str)
        if not shareable or len(str(text)) < PASSAGE_CHARACTERS:
            return hidden
        return hidden | {"content": None, "passages": [self._share(part) for part in _passages(str(text))]}

    def _share(self, value: Any) -> str:
        name, text = _piece(value)
        self._fields[name] = text
        return name


class _ByIdentity:
    """A tool's definition as a cache key. Its schema is one object for as long as the tool lives."""

    def __init__(self, definition: dict[str, Any]) -> None:
        self.definition = definition
        self._key = definition["name"], definition["description"], id(definition["parameters"])

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and self._key == other._key


@lru_cache(maxsize=1024)
def _encoded_tool(tool: _ByIdentity, hide: Callable[[Any], Any]) -> tuple[str, str]:
    """Every step has the same tools, and encoding them would be most of the cost of recording."""
    return _piece(hide(tool.definition))


def _piece(value: Any) -> tuple[str, str]:
    text = dumps(value)
    return "#" + hashlib.sha256(text.encode()).hexdigest()[:14], text


def of_job(store: Store, goal_id: str, job: str, *, missing_ok: bool = False) -> list[Recorded]:
    """Read every prompt of the job, oldest first, those of its earlier attempts too."""
    try:
        length = queries.job_record(store, goal_id, job).length
    except NotFound:
        if missing_ok:
            return []
        raise
    # A call that failed, and will be made again, is at the position after the last entry.
    fields = [f"{entry}:{job}" for entry in range(length + 1)]
    records = {entry: record for entry, record in enumerate(_read(store, goal_id, fields)) if record}
    try:
        pieces = _Pieces(store, goal_id, records.values())
    except NotFound:
        return []
    found: dict[int, Recorded] = {}
    for entry, record in records.items():
        base = found[record["base"]] if "base" in record else None
        values = _values(base) if base else {}
        values |= {name: pieces.field(name, record[name]) for name in _FIELDS if name in record}
        messages = dict(enumerate(base.prompt.messages[: record.get("length")] if base else ()))
        messages |= {int(position): pieces.message(stored) for position, stored in record["messages"].items()}
        about_job = values.pop("toolbox"), values.pop("claimed_at")
        found[entry] = Recorded(Prompt(entry=entry, messages=list(messages.values()), **values), *about_job)
    return list(found.values())


class _Pieces:
    """The shared pieces that some records name, read in two round trips."""

    def __init__(self, store: Store, goal_id: str, records: Iterable[dict[str, Any]]) -> None:
        self._store, self._goal_id = store, goal_id
        self._pieces: dict[str, Any] = {}
        records = list(records)
        messages = (message for record in records for message in record["messages"].values())
        self._load(
            *(record.get(name) for record in records for name in _FIELDS if name not in _PLAIN_FIELDS),
            *(name for message in messages for name in message.get("passages", ())),
        )
        tools = [self._pieces[record["tools"]] for record in records if "tools" in record]
        toolboxes = [self._pieces[record["toolbox"]]["tools"] for record in records if "toolbox" in record]
        self._load(*(name for names in tools for name in names), *(t[0] for box in toolboxes for t in box))

    def field(self, name: str, stored: Any) -> Any:
        if name in _PLAIN_FIELDS or stored is None:
            return stored
        value = self._pieces[stored]
        if name == "tools":
            return [self._pieces[tool] for tool in value]
        if name == "toolbox":
            return value | {"tools": [[self._pieces[tool], *rest] for tool, *rest in value["tools"]]}
        return value

    def message(self, stored: ChatMessage) -> ChatMessage:
        if "passages" in stored:
            stored["content"] = "".join(self._pieces[name] for name in stored.pop("passages"))
        return stored

    def _load(self, *names: str | None) -> None:
        wanted = [name for name in dict.fromkeys(names) if name]
        if None in (pieces := _read(self._store, self._goal_id, wanted)):
            raise NotFound("An erasure has just removed these prompts.")
        self._pieces |= zip(wanted, pieces, strict=True)


def _read(store: Store, goal_id: str, fields: list[str]) -> list[Any]:
    if not fields:
        return []
    (stored,) = read_goal(store, goal_id, lambda redis: redis.hmget(key("prompts", goal_id), fields))
    return [json.loads(value) if value else None for value in stored]


def _values(recorded: Recorded) -> dict[str, Any]:
    fields = vars(recorded.prompt) | vars(recorded)
    return {name: fields[name] for name in _FIELDS}


def _passages(text: str) -> Iterator[str]:
    """Cut after lines that their content picks, so that shared text is cut alike whatever surrounds it."""
    start = end = 0
    for line in text.splitlines(keepends=True):
        end += len(line)
        picked = zlib.crc32(line.encode(errors="replace")) % _LINES_PER_PASSAGE == 0
        if end - start >= PASSAGE_CHARACTERS and (picked or len(line) >= PASSAGE_CHARACTERS):
            yield text[start:end]
            start = end
    if start < end:
        yield text[start:]
