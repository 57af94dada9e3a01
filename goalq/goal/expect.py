"""What a goal must have done, and the check of its answer and calls against that."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from goalq.serialization.data_model import DataModel
from goalq.serialization.json_codec import as_text

_NUMBER = re.compile(r"(?<![\d.])(?:(?<![A-Za-z\d])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")

Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Texts = Annotated[
    list[Text],
    BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=list[Text | float] | Text | float,
    ),
]


class RecordedCall(DataModel):
    """A call that reached a tool."""

    tool: str
    args: dict[str, Any] = Field(default_factory=dict)
    result: Any = None
    error: str | None = None


class ExpectedCall(DataModel):
    """A call that must succeed. Arguments that `args` does not name may have any value."""

    model_config = ConfigDict(extra="forbid")

    tool: str
    args: dict[str, Any] = Field(default_factory=dict)

    def __str__(self) -> str:
        return f"missing call: {self.tool} {as_text(self.args)}"

    def matches(self, call: RecordedCall) -> bool:
        """Whether `call` is such a call."""
        return call.tool == self.tool and all(_same(v, call.args.get(k)) for k, v in self.args.items())


CallOrName = Annotated[
    ExpectedCall,
    BeforeValidator(
        lambda value: {"tool": value} if isinstance(value, str) else value,
        json_schema_input_type=ExpectedCall | str,
    ),
]


class Expect(DataModel):
    """What must be true of a goal's answer and calls. Everything that it gives must hold."""

    model_config = ConfigDict(extra="forbid")

    answer: Any = None
    contains: Texts = Field(default_factory=list)
    calls: list[CallOrName] = Field(default_factory=list, max_length=100)
    other_calls: bool = True
    """Whether calls besides `calls` are allowed."""

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self._has_checks():
            raise ValueError('it checks nothing; give answer, contains, calls or "other_calls": false')
        return self

    def _has_checks(self) -> bool:
        return bool(self._expects_answer() or self.contains or self.calls or not self.other_calls)

    def _expects_answer(self) -> bool:
        return self.answer is not None

    def misses(self, answer: Any, calls: Sequence[RecordedCall]) -> list[str]:
        """Name each thing that does not hold, as "kind: detail"."""
        absent, others = self.unpaired(calls)
        extra = [] if self.other_calls else [f"extra call: {c.tool} {as_text(c.args)}" for c in others]
        return [*self.answer_misses(answer), *map(str, absent), *extra]

    def answer_misses(self, answer: Any) -> Iterator[str]:
        """Name each way in which the answer is wrong."""
        if self._expects_answer() and not is_answer(self.answer, answer):
            yield f"wrong answer: expected {as_text(self.answer)}, got {as_text(answer)}"
        for text in self.contains:
            if _plain(text) not in _plain(as_text(answer)):
                yield f"wrong answer: {text!r} is not in {as_text(answer)}"

    def unpaired(self, calls: Sequence[RecordedCall]) -> tuple[list[ExpectedCall], list[RecordedCall]]:
        """Return the expected calls that did not succeed, and the successful ones that were not expected."""
        succeeded = [call for call in calls if call.error is None]
        paired: dict[int, ExpectedCall] = {}

        def pair(wanted: ExpectedCall, tried: set[int]) -> bool:
            # An expectation that took this call earlier moves to another if it can (bipartite matching).
            for index, call in enumerate(succeeded):
                if index not in tried and wanted.matches(call):
                    tried.add(index)
                    if index not in paired or pair(paired[index], tried):
                        paired[index] = wanted
                        return True
            return False

        absent = [wanted for wanted in self.calls if not pair(wanted, set())]
        return absent, [call for index, call in enumerate(succeeded) if index not in paired]


def is_answer(expected: Any, answer: Any) -> bool:
    """Whether `answer` is the expected one.

    Where a number is expected, prose is judged by its last number, and JSON must hold that number alone.
    """
    if _is_number(expected):
        text = unicodedata.normalize("NFKC", as_text(answer).replace("，", " ")).replace("−", "-")
        numbers = [float(number.replace(",", "")) for number in _NUMBER.findall(text)]
        return _same([expected], numbers[-1:] if isinstance(answer, str) else numbers)
    if isinstance(answer, str) and not isinstance(expected, str):
        try:
            answer = json.loads(answer)
        except ValueError:
            return False
    return _same(expected, answer)


def _same(expected: Any, value: Any) -> bool:
    if isinstance(expected, dict) and isinstance(value, dict):
        return expected.keys() == value.keys() and all(_same(expected[key], value[key]) for key in expected)
    if isinstance(expected, list) and isinstance(value, list):
        return len(expected) == len(value) and all(map(_same, expected, value))
    if amounts := _amounts(expected, value):
        return amounts[0] == amounts[1]
    if isinstance(expected, str) and isinstance(value, str):
        return _plain(expected) == _plain(value)
    if _is_number(expected) and _is_number(value):
        both_whole = expected % 1 == 0 and value % 1 == 0
        return bool(expected == value) if both_whole else math.isclose(expected, value)
    return expected is value


def _amounts(expected: Any, value: Any) -> list[Decimal]:
    """Read both as numbers, if either is the text of one. JSON holds a Decimal as text; "007" is a code."""
    sides = expected, value
    numerals = [isinstance(side, str) and bool(_NUMERAL.fullmatch(side)) for side in sides]
    if any(numerals) and all(
        numeral or _is_number(side) for numeral, side in zip(numerals, sides, strict=True)
    ):
        return [Decimal(str(side)) for side in sides]
    return []


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
