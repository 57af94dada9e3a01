"""Values that keep their spelling until it is known where they stand.

In a plan file `1.10` is the text "1.10" as an id, and the number 1.1 as an argument.
"""

from dataclasses import dataclass
from typing import Any

from goalq.plan.parse import ID_LIST_KEYS, TEXT_KEYS

_LONGEST_INTEGER = 4_300
"""In digits. Python converts none that is longer."""


class ParseError(Exception):
    """The text is not the JSON or YAML that it should be."""

    def __init__(self, problem: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(problem)
        self.line, self.column = line, column

    def sentence(self, name: str) -> str:
        line = f", line {self.line}" if self.line else ""
        column = f", column {self.column}" if self.column else ""
        return f"{name}{line}{column}: {self}."


class TooDeep(Exception):
    """Nesting passed the limit."""


class TooLarge(Exception):
    """The document, with its aliases unfolded, passed the limit."""


@dataclass(frozen=True, slots=True)
class RawScalar:
    text: str
    value: bool | int | float


def integer(text: str) -> RawScalar:
    if len(text) > _LONGEST_INTEGER:
        raise ParseError(f"the number {text[:12]}... has more than {_LONGEST_INTEGER:,} digits")
    return RawScalar(text, int(text))


def fraction(text: str) -> RawScalar:
    return RawScalar(text, float(text))


def resolve_scalars(data: Any) -> Any:
    """Plain data for a plan, a patch or a request that holds a plan. Its depth must be checked first."""
    if isinstance(data, list):
        return [resolve_scalars(step) for step in data]
    if isinstance(data, dict):
        return {key: _resolve_field(key, value) for key, value in data.items()}
    return _value(data)


def _resolve_field(key: str, value: Any) -> Any:
    if key in ("plan", "steps"):
        return resolve_scalars(value)
    if key in ID_LIST_KEYS and isinstance(value, list):
        return [_text(part) for part in value]
    return _text(value) if key in TEXT_KEYS or key in ID_LIST_KEYS else _value(value)


def _text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return value.text if isinstance(value, RawScalar) else _value(value)


def _value(value: Any) -> Any:
    if isinstance(value, list):
        return [_value(part) for part in value]
    if isinstance(value, dict):
        return {key: _value(part) for key, part in value.items()}
    return value.value if isinstance(value, RawScalar) else value
