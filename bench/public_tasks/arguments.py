"""Whether the arguments of a call are those of a gold call. The same rules score every system.

- Numbers must be equal, in any form: 5, 5.0 and "5".
- Text ignores case, spacing, punctuation and a plural's s, and may have more words around it.
- Gold text that the goal does not state (a title that the data's authors made up) accepts any value,
  unless it is a date, a time or one of the parameter's `enum`.
- A gold value that its own parameter's type cannot hold (the text "time" for a boolean) accepts any value.
- A value that a chain passes on must be in the argument, complete. It may be inside text or a list.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_WORD = re.compile(r"\d+\.\d+|[a-z0-9]+|\w")
_DATE_OR_TIME = re.compile(r"\d+([-:T ]\d+)+Z?")
_EMPTY = (None, "", [], {})


@dataclass(frozen=True)
class Passed:
    """In gold arguments, the results of earlier calls that an argument must hold."""

    values: list[Any]


@dataclass(frozen=True)
class Comparison:
    goal: str
    allow_extra: bool
    """Whether a call may fill in parameters that the gold call leaves out."""

    def differences(self, gold: Any, made: Any, schema: dict[str, Any], path: str = "") -> Iterator[str]:
        """Describe each place in which `made` is not `gold`."""
        kind = schema.get("type")
        if kind == "array" and not isinstance(gold, list | Passed):
            gold = [gold]
        if isinstance(gold, dict) and isinstance(made, dict):
            yield from self._in_object(gold, made, schema, path)
        elif isinstance(gold, list) and isinstance(made, list) and len(gold) == len(made):
            for index, pair in enumerate(zip(gold, made, strict=True)):
                yield from self.differences(*pair, schema.get("items", {}), f"{path}[{index}]")
        elif not self._accepts(gold, made, schema):
            wanted = f"the earlier result {gold.values}" if isinstance(gold, Passed) else repr(gold)
            yield f"{path} is {made!r}, not {wanted}"

    def _in_object(self, gold: dict, made: dict, schema: dict[str, Any], path: str) -> Iterator[str]:
        for name in gold if self.allow_extra else gold | made:
            inner = schema.get("properties", {}).get(name, {})
            yield from self.differences(gold.get(name), made.get(name), inner, f"{path}.{name}".lstrip("."))

    def _accepts(self, gold: Any, made: Any, schema: dict[str, Any]) -> bool:
        if isinstance(gold, Passed):
            return all(_contains(" ".join(_leaves(made)), leaf) for leaf in _leaves(gold.values))
        if gold in _EMPTY:
            return made in _EMPTY or self.allow_extra
        if isinstance(gold, bool | list | dict):
            return gold is made
        if not isinstance(gold, str) or schema.get("type") in ("number", "integer"):
            return _number(gold) in (None, _number(made))
        return schema.get("type") in ("boolean", "object") or self._accepts_text(gold, made, schema)

    def _accepts_text(self, gold: str, made: Any, schema: dict[str, Any]) -> bool:
        text = " ".join(_leaves(made))
        if _DATE_OR_TIME.fullmatch(gold):
            wanted, given = ([int(part) for part in re.findall(r"\d+", value)] for value in (gold, text))
            return given[: len(wanted)] == wanted or "".join(_words(gold)) == "".join(_words(text))
        if gold in schema.get("enum", ()):
            return _words(gold) == _words(text)
        return _contains(text, gold) or not _contains(self.goal, gold)


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in _leaves(item)]
    return [] if value is None else [str(value)]


def _words(text: str) -> list[str]:
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("_", " "))
    return [re.sub(r"(?<=[a-z]{3})s$|(?<=\d)\.0+$", "", word) for word in words]


def _contains(text: str, part: str) -> bool:
    words, wanted = _words(text), _words(part)
    return "".join(words) == "".join(wanted) or f" {' '.join(wanted)} " in f" {' '.join(words)} "
