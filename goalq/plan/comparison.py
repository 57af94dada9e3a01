"""How a condition reads and compares values. One that has no single reading is refused."""

import json
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

from goalq.serialization.json_codec import as_text
from goalq.validation import describe_value

_YES = ("true", "yes", "y", "on", "是")
_NO = ("false", "no", "n", "off", "否")
_WORDS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False) | {"null": None, "none": None}
_NUMERAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,4})?", re.ASCII)
_DATE, _TIME = re.compile(r"\d{4}-\d\d(-\d\d)?"), re.compile(r"\d?\d:\d\d\S*")
_ID_OR_ADDRESS = re.compile(r"(?=.*[A-Za-z])(?=.*[\d@])\S+")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d]")


class Unreadable(Exception):
    """A value cannot be read as the condition needs. The message is a clause about it."""


def is_true(value: Any) -> bool:
    """Whether the value means yes. Raises Unreadable for words that may mean either, such as "declined"."""
    read = _from_text(value)
    if isinstance(read, str) and read.strip() and not _ID_OR_ADDRESS.fullmatch(read):
        raise Unreadable(f"{_described(value)} is neither yes nor no. Compare it, as with != '' or == 'text'")
    return bool(read.strip() if isinstance(read, str) else read)


def equal(left: Any, right: Any) -> bool:
    """Whether two values are equal. Raises Unreadable for text that only looks like the other side."""
    for text, other in ((left, right), (right, left)):
        if isinstance(text, str) and isinstance(_from_text(text), str):
            if isinstance(other, bool):
                is_true(text)
            elif _is_number(other) and _DIGIT.search(text) and not _LETTER.search(text):
                raise Unreadable(f"{_described(text)} is not a plain number")
    return _same(left, right)


def ordered(left: Any, right: Any) -> tuple[Any, Any] | None:
    """Return the values in forms that have an order, or None if one is null. Raises Unreadable."""
    # As text, "1,000" is less than "200", and "12/01/2025" comes after "01/02/2026".
    if all(isinstance(side, str) for side in (left, right)) and not _DIGIT.search(left + right):
        return left, right
    pair = _alike(left, right)
    if pair[0] is None or pair[1] is None:
        return None
    if all(map(_is_number, pair)) or all(isinstance(side, date | time | timedelta) for side in pair):
        with suppress(TypeError):
            sorted(pair)
            return pair
    raise Unreadable(
        f"it cannot order {_described(left)} and {_described(right)}. "
        "It needs two plain numbers, or two ISO dates or times, both with a time zone or both without"
    )


def contains(container: Any, item: Any) -> bool:
    """Whether a list has the item, an object the key, or a text the part. Raises Unreadable."""
    if isinstance(read := _from_text(container), list | dict):
        return any(_same(item, member) for member in read)
    if isinstance(container, str):
        return item is not None and _text(item) in container
    if container is None:
        return False
    raise Unreadable(f"`in` needs a list, an object or text, but has {_described(container)}")


def _same(left: Any, right: Any) -> bool:
    """Two texts compare as texts, since "007" and "7" may be two codes."""
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    left, right = _alike(left, right)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(part, right[key]) for key, part in left.items())
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _alike(left: Any, right: Any) -> tuple[Any, Any]:
    """Numbers become Decimals, so that 0.1 is 0.10. Beside a date, a moment counts as its day."""
    pair = [_from_text(left), _from_text(right)]
    if any(type(side) is date for side in pair):
        pair = [side.date() if isinstance(side, datetime) else side for side in pair]
    left, right = (Decimal(str(side)) if isinstance(side, float) else side for side in pair)
    return left, right


def _from_text(value: Any) -> Any:
    """Read text as the value that it spells, if any. A task's result and a CSV cell are always text."""
    if not isinstance(value, str):
        return value
    text = unicodedata.normalize("NFKC", value).strip()
    if (word := text.lower().rstrip(".。")) in _WORDS:
        return _WORDS[word]
    with suppress(ValueError, InvalidOperation, RecursionError):
        if _NUMERAL.fullmatch(word):
            return Decimal(word)
        if day := _DATE.fullmatch(text):
            return date.fromisoformat(text if day[1] else f"{text}-01")
        if _DATE.match(text):
            return datetime.fromisoformat(text)
        if _TIME.fullmatch(text):
            return time.fromisoformat(text if text[2] == ":" else f"0{text}")
        if text.startswith(("[", "{", '"')):
            return json.loads(value)
    return value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _text(value: Any) -> str:
    return str(value) if isinstance(value, Decimal | date | time | timedelta) else as_text(value)


def _described(value: Any) -> str:
    return _text(value) if isinstance(value, Decimal | date | time | timedelta) else describe_value(value)
