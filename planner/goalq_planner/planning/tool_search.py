"""Picks the likely tools out of a large toolbox, by the words that they share with a text."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from goalq.experience.similarity import terms
from goalq.tools.base import Tool
from goalq.tools.toolbox import Toolbox
from goalq_planner.prompting.tool_list import tool_line

MOST_SHOWN = 64
"""A planner or a task is shown this many tools at most."""

_CLAUSE_END = re.compile(r"[.!?;,]\s|[。！？；，\n]|\b(?:and|then)\b")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NAME_REPEATS = 2
_MOST_CLAUSES = 40
_LEADERS = 3
# BM25's usual constants.
_K1, _B = 1.2, 0.75


def likely_tools(toolbox: Toolbox, text: str) -> Toolbox:
    """Return the toolbox, or the part of a large one that `text` most likely needs."""
    tools = tuple(toolbox.tools.values())
    return toolbox if len(tools) <= MOST_SHOWN else toolbox.only(set(_index(tools).ranked(text)[:MOST_SHOWN]))


def search(toolbox: Toolbox, text: str) -> list[Tool]:
    """Return the tools that share words with `text`, the likeliest first."""
    scores = _index(tuple(toolbox.tools.values())).scores(text)
    return [toolbox.tools[name] for name, _ in scores.most_common()]


class _Index:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self.sizes = {tool.name: len(tool_line(tool).encode()) + 1 for tool in tools}
        self._texts = {t.name: " ".join([t.name, t.description, *_words_in(t.parameters)]) for t in tools}
        counts = {
            tool.name: Counter(_terms(f"{tool.name} " * _NAME_REPEATS + self._texts[tool.name]))
            for tool in tools
        }
        mean_length = sum(found.total() for found in counts.values()) / max(len(tools), 1)
        self._weights: dict[str, dict[str, float]] = {}
        for name, found in counts.items():
            damping = _K1 * (1 - _B + _B * found.total() / (mean_length or 1))
            for term, count in found.items():
                self._weights.setdefault(term, {})[name] = count / (count + damping)

    def scores(self, text: str) -> Counter[str]:
        """Return the BM25 score of each tool that shares a word with the text."""
        scores: dict[str, float] = {}
        for term in dict.fromkeys(_terms(text)):
            having = self._weights.get(term, {})
            rarity = math.log(1 + (len(self.sizes) - len(having) + 0.5) / (len(having) + 0.5))
            for name, weight in having.items():
                scores[name] = scores.get(name, 0) + rarity * weight
        return Counter(scores)

    def ranked(self, text: str) -> list[str]:
        """Return every name, by its best place in several rankings times the size of its definition.

        Each clause has its own ranking, so that a long request cannot crowd out a short one. Another is for
        the likeliest tools' own words, since a goal seldom mentions the tools that look up their inputs.
        """
        places = dict.fromkeys(sorted(self.sizes, key=lambda name: (self.sizes[name], name)), math.inf)
        leaders = [name for name, _ in self.scores(text).most_common(_LEADERS)]
        queries = [(1, text), (0.5, " ".join(self._texts[name] for name in leaders))]
        queries += [(3, clause) for clause in _CLAUSE_END.split(text)[:_MOST_CLAUSES]]
        for weight, query in queries:
            for place, (name, _) in enumerate(self.scores(query).most_common(), 1):
                places[name] = min(places[name], place * weight)
        return sorted(places, key=lambda name: places[name] * self.sizes[name])


@lru_cache(maxsize=16)
def _index(tools: tuple[Tool, ...]) -> _Index:
    return _Index(tools)


def _terms(text: str) -> Iterator[str]:
    return terms(_CAMEL_CASE.sub(" ", text))


def _words_in(schema: Any) -> Iterator[str]:
    """Yield the names, descriptions and choices of a schema's fields."""
    if isinstance(schema, list):
        yield from (word for part in schema for word in _words_in(part))
    elif isinstance(schema, dict):
        for key, part in schema.items():
            if key in ("properties", "enum") or (key == "description" and isinstance(part, str)):
                yield from [part] if isinstance(part, str) else map(str, part or ())
            yield from _words_in(part)
