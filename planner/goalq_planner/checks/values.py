"""Finds the addresses, URLs and numbers that a model wrote and was never shown."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

from goalq.serialization.json_codec import as_text

SMALLEST_DOUBTED = 10

_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++|(?:https?://|\bwww\.)[!#-&(-;=?-~]++", re.ASCII
)
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?<!\d)(?:({_YEAR})(?:\.\d\d?\.\d\d?|(?:[^\d\s,.]\d\d?){{1,2}})|\d\d?[-/.]\d\d?[-/.]({_YEAR}))(?!\d)"
)
_TIME = re.compile(r"(?<!\d)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?!\d)")
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})++(?!\d)(?:\.\d++)?|\d++(?:\.\d++)?")
_DIGITS = re.compile(r"\d++")
_WITH_SEPARATORS = re.compile(r"\d++(?:[.,]\d++)*+")


class Sources:
    """The texts that a model may take values from. They are read only once a value needs them."""

    def __init__(self, texts: Callable[[], Iterable[str]]) -> None:
        self._texts = texts

    def lacks(self, value: str) -> bool:
        """Whether an address or a number, as `values_in` gives it, is in none of the texts."""
        if _NUMBER.fullmatch(value):
            return _number(value) not in self._numbers
        return re.sub(r"\Ahttps?://", "", value.casefold()).rstrip("/") not in self._text

    @cached_property
    def _text(self) -> str:
        return "\n".join(self._texts()).casefold()

    @cached_property
    def _numbers(self) -> set[Decimal]:
        """Every reading of each number: `1,200` may be two numbers, or have a decimal comma."""
        found = {_number(text) for pattern in (_NUMBER, _DIGITS) for text in pattern.findall(self._text)}
        for text in _WITH_SEPARATORS.findall(self._text):
            with suppress(InvalidOperation):
                found.add(Decimal(text.replace(".", "").replace(",", ".")))
        percentages = (match[0] for match in _NUMBER.finditer(self._text) if self._is_percentage(match))
        return found | {_number(text) / 100 for text in percentages}

    def _is_percentage(self, match: re.Match[str]) -> bool:
        return self._text[match.end() : match.end() + 2].lstrip().startswith(("%", "％"))


def values_in(value: Any) -> Iterator[str]:
    """Yield the addresses and numbers that need a source. A date needs only its year, and a time none."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from values_in(part)
        return
    text = format(Decimal(str(value)), "f") if isinstance(value, float) else as_text(value)
    yield from addresses_in(text)
    rest = _DATE.sub(lambda date: f" {date[1] or date[2]} ", _TIME.sub(" ", _ADDRESS.sub(" ", text)))
    for number in _NUMBER.findall(rest):
        if _number(number) not in range(SMALLEST_DOUBTED):
            yield number


def addresses_in(text: str) -> Iterator[str]:
    """Yield the text's email addresses and URLs."""
    return (address.rstrip(".,;:!?)]") for address in _ADDRESS.findall(text))


def _number(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))
