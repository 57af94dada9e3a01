"""Puts the events of a streamed response together.

A stream says most things several times: in deltas, at the end of a part, at the end of an item, and in its
last event. Gateways leave out any of these, and some renumber or rename the items. The reply is all of it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from goalq.model.backend import json_object
from goalq.model.messages import mapping, text_of
from goalq.model.responses.items import Item

LAST_EVENTS = {f"response.{status}": status for status in ("completed", "incomplete", "failed")}
# For each stem of a `.delta` and a `.done` event: its item's type, and the field that holds its text.
_TEXTS = {
    "response.output_text": ("message", "text"),
    "response.refusal": ("message", "refusal"),
    "response.function_call_arguments": ("function_call", "arguments"),
}
_PART_TYPES = {"text": "output_text", "refusal": "refusal"}


@dataclass(eq=False)
class _Slot:
    """What has been said of one item."""

    index: int
    begun: Item
    texts: dict[tuple[int, str], str] = field(default_factory=dict)
    """By the index of their part and the name of their field."""
    whole: Item = field(default_factory=dict)

    @property
    def item(self) -> Item:
        texts = sorted(self.texts.items())
        parts = [{"type": _PART_TYPES[name], name: text} for (_, name), text in texts if name in _PART_TYPES]
        built = {"content": parts, "arguments": self.texts.get((0, "arguments"))}
        return self.whole | self.begun | _filled(built) | _filled(self.whole)


def from_events(events: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Return the response that the events describe. One that broke off is `incomplete`."""
    slots: list[_Slot] = []
    response: dict[str, Any] = {"status": "incomplete"}
    for event in events:
        kind = str(event.get("type"))
        if kind in LAST_EVENTS:
            response = {"error": event.get("error")} | _filled(mapping(event.get("response")))
            if kind != "response.completed":
                response["status"] = LAST_EVENTS[kind]
            break
        if kind in ("error", "response.error") or event.get("error"):
            response = {"error": event.get("error") or event}
            break
        _add(slots, kind, event)
    _add_listed(slots, response.get("output"))
    return response | {"output": [slot.item for slot in sorted(slots, key=lambda slot: slot.index)]}


def _add(slots: list[_Slot], kind: str, event: dict[str, Any]) -> None:
    stem, _, stage = kind.rpartition(".")
    said = event
    if kind == "response.content_part.done":
        said = mapping(event.get("part"))
        stem = f"response.{said.get('type')}"
    if stem == "response.output_item" and (item := mapping(event.get("item"))):
        slot = _slot_for(slots, item, event.get("output_index"), is_new=stage == "added")
        if stage == "added":
            slot.begun = {name: value for name, value in item.items() if name != "status"}
        else:
            slot.whole = item
    elif stem in _TEXTS:
        item_type, name = _TEXTS[stem]
        known = _filled({"type": item_type, "id": event.get("item_id"), "name": event.get("name")})
        slot = _slot_for(slots, known, event.get("output_index"))
        slot.begun = known | slot.begun
        part = event.get("content_index")
        key = part if isinstance(part, int) and name in _PART_TYPES else 0, name
        so_far = slot.texts.get(key, "") + text_of(event.get("delta"))
        slot.texts[key] = text_of(said.get(name)) or so_far if stage == "done" else so_far


def _slot_for(slots: list[_Slot], item: Item, index: Any, *, is_new: bool = False) -> _Slot:
    """The slot that an event is about: by id, or else the open one with its index or its content."""
    alike = [slot for slot in reversed(slots) if _agree(slot.begun | slot.whole, item, "type", "call_id")]
    found = next((s for s in alike if item.get("id") and item["id"] == (s.begun | s.whole).get("id")), None)
    if found is None and not is_new:
        unfinished = [slot for slot in alike if not slot.whole]
        found = next((s for s in unfinished if index in (None, s.index)), None)
        found = found or next((s for s in unfinished if not s.begun.get("id") and _same(s.item, item)), None)
    if found is None:
        slots.append(found := _Slot(len(slots), _filled({"type": item.get("type"), "id": item.get("id")})))
    found.index = index if isinstance(index, int) else found.index
    return found


def _add_listed(slots: list[_Slot], output: Any) -> None:
    """Add the last event's items. Each stands for at most one that was streamed, so no call is doubled."""
    items = [mapping(item) for item in output] if isinstance(output, list) else []
    unmatched, matches = list(slots), {}
    for match in _same_id, _same, _lacks_id:
        for position, item in enumerate(items):
            fitting = (s for s in unmatched if _agree(s.item, item, "type") and match(s.item, item))
            if position not in matches and (slot := next(fitting, None)):
                unmatched.remove(slot)
                matches[position] = slot
    index, taken = -1, {slot.index for slot in slots}
    for position, item in enumerate(items):
        if position not in matches:
            matches[position] = _Slot(next(free for free in count(index + 1) if free not in taken), {})
            slots.append(matches[position])
        slot = matches[position]
        slot.whole, index = item | slot.whole | _filled(item), slot.index


def _same_id(one: Item, other: Item) -> bool:
    name = "call_id" if one.get("call_id") and other.get("call_id") else "id"
    return bool(one.get(name)) and one[name] == other.get(name)


def _same(one: Item, other: Item) -> bool:
    if one.get("type") == "function_call":
        arguments = [json_object(text_of(item.get("arguments"))) for item in (one, other)]
        return "arguments" in other and arguments[0] == arguments[1] and _agree(one, other, "name")
    texts = {text_of(item.get("content")).strip() for item in (one, other)}
    return (
        "content" in other and len(texts) == 1 and one.get("phase", other.get("phase")) == other.get("phase")
    )


def _lacks_id(streamed: Item, _listed: Item) -> bool:
    return not (streamed.get("id") or streamed.get("call_id"))


def _agree(one: Item, other: Item, *names: str) -> bool:
    return all(one[name] == other[name] for name in names if one.get(name) and other.get(name))


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}
