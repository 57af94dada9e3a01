"""Finds the one template whose wording a goal's whole text fits."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from goalq.plan.references import REFERENCE
from goalq.serialization.json_codec import dumps
from goalq.serialization.json_schema import mismatches
from goalq.template.models import PARAMS, Template
from goalq.template.slots import LETTER, QUOTES, TOKEN, Slot, plain, tokens

MOST_BRANCHES = 2000
"""A text that could be read in more ways than this is in doubt, and matches nothing."""

_SLOT = re.compile(rf"\$\{{\s*{PARAMS}\.([\w-]+)\s*\}}")
_IS_LETTER = re.compile(f"[{LETTER}]")


class Match(NamedTuple):
    """A template, with the values that a goal's text gives its parameters."""

    template: Template
    params: dict[str, Any]


class _Wording:
    """A wording's slots, and the fixed texts before, between and after them."""

    def __init__(self, wording: str) -> None:
        pieces = _SLOT.split(_without_stop(wording))
        self.names = pieces[1::2]
        self.texts = [plain(text.replace("${$}", "$")) for text in pieces[::2]]
        self.quotes = [
            before[-1] if before and after and QUOTES.get(before[-1]) == after[0] else None
            for before, after in pairwise(self.texts)
        ]


@dataclass
class _Node:
    words: dict[str, "_Node"] = field(default_factory=dict)
    slots: dict[str, tuple[Slot, "_Node"]] = field(default_factory=dict)
    ends: list[tuple[Template, list[str]]] = field(default_factory=list)

    def after(self, text: str) -> "_Node":
        node = self
        for token in tokens(text):
            node = node.words.setdefault(token, _Node())
        return node


class Wordings:
    """The wordings of some templates as one tree, so that a goal is read once however many there are."""

    def __init__(self, templates: Iterable[Template]) -> None:
        self._root = _Node()
        for template in templates:
            for wording in map(_Wording, template.matches):
                node = self._root.after(wording.texts[0])
                for name, quote, text in zip(wording.names, wording.quotes, wording.texts[1:], strict=True):
                    schema = template.params[name]
                    edge = node.slots.setdefault(dumps([schema, quote]), (Slot(schema, quote), _Node()))
                    node = edge[1].after(text)
                node.ends.append((template, wording.names))

    def match(self, goal: str) -> Match | None:
        """Return the goal's one reading. A goal that fits two templates, or one in two ways, has none."""
        written = _without_stop(goal)
        text, found = plain(written), None
        pending: list[tuple[_Node, int, tuple[Any, ...]]] = [(self._root, 0, ())]
        for _ in range(MOST_BRANCHES):
            if not pending:
                return found
            node, place, values = pending.pop()
            while True:
                for slot, after in node.slots.values():
                    pending += ((after, end, (*values, v)) for end, v in slot.readings(written, text, place))
                token = TOKEN.match(text, place)
                if not (token and (following := node.words.get(token[1].casefold()))):
                    break
                node, place = following, token.end()
            for reading in () if token else _readings(node, values):
                if found and (found.template.name, found.params) != (reading.template.name, reading.params):
                    return None
                found = reading
        return None


def _readings(node: _Node, values: tuple[Any, ...]) -> Iterator[Match]:
    for template, names in node.ends:
        params = dict(zip(names, values, strict=True))
        agrees = tuple(params[name] for name in names) == values
        if agrees and not any(mismatches(params[name], template.params[name]) for name in params):
            yield Match(template, params)


def _without_stop(text: str) -> str:
    """A full stop or an exclamation mark at the end changes nothing, but a question mark does."""
    text = text.strip()
    return text[:-1].rstrip() if plain(text[-1:]) in (".", "!") else text


def wording_problem(written: str, params: Mapping[str, Mapping[str, Any]]) -> str | None:
    """Return why goals could not be matched against a wording, as a clause, or None if they can."""
    wording = _Wording(written)
    if others := [name for name in REFERENCE.findall(_SLOT.sub("", written)) if name != "$"]:
        return f"has ${{{others[0]}}}, but a slot is a whole parameter, such as ${{{PARAMS}.order}}"
    if not any(character.isalpha() for text in wording.texts for character in text):
        return "has no word of its own, so it would take any goal"
    for name, (before, after) in zip(wording.names, pairwise(wording.texts), strict=True):
        if name not in params:
            return f"has a slot for {name!r}, which is not among the params"
        if params[name].get("type") in ("array", "object", "boolean") and "enum" not in params[name]:
            return f"has a slot for {name!r}, but a slot takes only a text, a number or one of an enum"
        if _IS_LETTER.search(before[-1:] + after[:1]):
            return f"has the slot for {name!r} inside a word. Put a space or a mark beside it"
    if absent := [name for name in params if "default" not in params[name] and name not in wording.names]:
        return f"has no slot for {absent[0]!r}, which has no default"
    slots = [Slot(params[name], quote) for name, quote in zip(wording.names, wording.quotes, strict=True)]
    for (first, second), between in zip(pairwise(slots), wording.texts[1:], strict=False):
        if first.takes_any_word and second.takes_any_word and not between.strip():
            return "has two slots side by side that take any word. Give one an enum, a pattern or a type"
    return None
