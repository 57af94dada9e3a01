"""What a case expects of its goal, and the check of an outcome against it."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from goalq.serialization.json_codec import as_text
from goalq_api.evaluation.results import Outcome, ToolCall

_NUMBER = re.compile(r"(?<![\d.])(?:(?<![A-Za-z\d])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")

Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class ExpectedCall(BaseModel):
    """A call that must succeed. Arguments that `args` does not name may have any value."""

    model_config = ConfigDict(extra="forbid")

    tool: str
    args: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"tool": value} if isinstance(value, str) else value

    def matches(self, call: ToolCall) -> bool:
        """Whether `call` is such a call."""
        return call.tool == self.tool and all(_same(v, call.args.get(k)) for k, v in self.args.items())


class Expect(BaseModel):
    """The `expect` of a case. Everything that it gives must hold."""

    model_config = ConfigDict(extra="forbid")

    status: Literal["completed", "failed", "waiting"] = "completed"
    answer: Any = None
    contains: Texts = Field(default_factory=list)
    calls: list[ExpectedCall] = Field(default_factory=list)
    other_calls: bool = True
    """Whether calls besides `calls` are allowed."""
    function: str | None = None
    """`FILE.py:NAME` or `MODULE:NAME`, called as `NAME(outcome, **args)`."""
    args: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        given = self.model_fields_set & {"status", "answer"} or self.contains or self.calls or self.function
        if not given and self.other_calls:
            raise ValueError(
                'it checks nothing; give answer, contains, calls, function or "other_calls": false'
            )
        return self

    def miss(self, outcome: Outcome, function: Callable[..., Any] | None) -> str | None:
        """Say why the outcome is wrong, as "kind: detail", or return None if it is right."""
        if outcome.status != self.status:
            return f"{outcome.status}: {outcome.error or f'expected {self.status}'}"
        if "answer" in self.model_fields_set and not is_answer(self.answer, outcome.answer):
            return f"wrong answer: expected {as_text(self.answer)}, got {as_text(outcome.answer)}"
        for text in self.contains:
            if _plain(text) not in _plain(as_text(outcome.answer)):
                return f"wrong answer: {text!r} is not in {as_text(outcome.answer)}"
        return self._miss_in_calls(outcome.calls) or (self._ask(function, outcome) if function else None)

    def _miss_in_calls(self, calls: Sequence[ToolCall]) -> str | None:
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

        for wanted in self.calls:
            if not pair(wanted, set()):
                return f"missing call: {wanted.tool} {as_text(wanted.args)}"
        others = [call for index, call in enumerate(succeeded) if index not in paired]
        if others and not self.other_calls:
            return f"extra call: {others[0].tool} {as_text(others[0].args)}"
        return None

    def _ask(self, function: Callable[..., Any], outcome: Outcome) -> str | None:
        try:
            verdict = function(outcome, **self.args)
        except Exception as error:
            return f"check failed: {self.function} raised {type(error).__name__}: {error}"
        return None if verdict else f"check failed: {self.function} returned {verdict!r}"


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
    if isinstance(expected, str) and isinstance(value, str):
        return _plain(expected) == _plain(value)
    if _is_number(expected) and _is_number(value):
        both_whole = expected % 1 == 0 and value % 1 == 0
        return bool(expected == value) if both_whole else math.isclose(expected, value)
    return expected is value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
