"""Finds which of a call's values stand whole in a trusted text or result."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from goalq.plan.references import strings_in
from goalq.serialization.json_codec import as_text

Value = str | Decimal

_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?")
# A word goes on through these marks, so that `ann@a.co` is not found in `ann@a.co.uk`, nor 7 in `A-7`.
_START, _END = r"(?<![A-Za-z0-9_@])(?<![A-Za-z0-9][-./:+])", r"(?![A-Za-z0-9_@]|[-./:+][A-Za-z0-9])"
_NUMBER = re.compile(rf"{_START}-?(?:[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+|0|[1-9][0-9]*)(?:\.[0-9]+)?{_END}")


@dataclass(frozen=True)
class Source:
    """Something that a goal was given or has read."""

    data: Any
    untrusted: str | None = None
    """What to call it, if it is untrusted."""
    prose: bool = False
    """Whether a value may stand inside one of its texts. Otherwise that holds only if it is one text."""
    given: Any = None
    """The arguments of the call that returned it, if outsiders' text could have chosen them."""
    confirms: bool = False
    """Whether it is a look-up, whose finding a record confirms the values that it was given."""

    def vouches_for(self, wanted: set[Value]) -> set[Value]:
        """Return those of the values that it holds, other than as an echo."""
        data = _structured(self.data)
        found = wanted & set(values_in(data))
        if self.prose or isinstance(data, str):
            found |= _standing_in(data, wanted)
        if not found or self.given is None:
            return found
        content = set(filter(None, values_in(data, keys=False)))
        echoed = _standing_in(self.given, found | content) | set(values_in(self.given, keys=False))
        is_record = isinstance(data, list) or (isinstance(data, dict) and not data.get("error"))
        return found if self.confirms and is_record and content - echoed else found - echoed


def values_in(data: Any, *, keys: bool = True) -> Iterator[Value]:
    """Yield each text and number in JSON data. Numbers are equal by value, whether or not they are quoted."""
    stack = [data]
    while stack:
        part = stack.pop()
        if isinstance(part, Mapping):
            stack += [*part.values(), *(part if keys else ())]
        elif isinstance(part, list | tuple):
            stack += part
        elif not (part is None or part == "" or isinstance(part, bool)):
            text = as_text(part)
            yield Decimal(text) if _NUMERAL.fullmatch(text) else text


def choices_of(parameter: str, parameters: dict[str, Any]) -> set[Value]:
    """Return the values that a tool's schema offers for a parameter, and the names of its fields."""
    found: list[Any] = []
    stack = [parameters.get("properties", {}).get(parameter), parameters.get("$defs")]
    while stack:
        part = stack.pop()
        if isinstance(part, dict):
            found += [
                part.get("enum"),
                part.get("const"),
                part.get("default"),
                [*(part.get("properties") or ())],
            ]
        stack += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return set(values_in(found))


def _standing_in(data: Any, wanted: set[Value]) -> set[Value]:
    text = "\n".join(strings_in(data))
    numbers = {Decimal(number.replace(",", "")) for number in _NUMBER.findall(text)}
    words = (value for value in wanted if isinstance(value, str) and value in text)
    return (wanted & numbers) | {word for word in words if re.search(_START + re.escape(word) + _END, text)}


def _structured(data: Any) -> Any:
    if isinstance(data, str) and data.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(data)
    return data
