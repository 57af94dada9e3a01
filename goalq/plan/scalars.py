"""Numbers and booleans that remember their source text, so that the id `1.10` is not read as 1.1."""

from dataclasses import dataclass
from typing import Any

from goalq.plan.parse import ID_LIST_KEYS, TEXT_KEYS

_LONGEST_INTEGER = 4_300
"""In digits. Python converts none that is longer."""


class ParseError(Exception):
    """The text is not valid JSON or YAML."""

    def __init__(self, problem: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(problem)
        self.line, self.column = line, column

    def sentence(self, name: str) -> str:
        """Return the message, starting with the file's name and the place in it."""
        line = f", line {self.line}" if self.line else ""
        column = f", column {self.column}" if self.column else ""
        return f"{name}{line}{column}: {self}."


class TooLarge(Exception):
    """The document, with its aliases unfolded, passed the limit."""


@dataclass(frozen=True, slots=True)
class RawScalar:
    """A number or a boolean, with the text that it was written as."""

    text: str
    value: bool | int | float


def integer(text: str) -> RawScalar:
    """Read an integer. Raises ParseError if it is too long."""
    if len(text) > _LONGEST_INTEGER:
        raise ParseError(f"the number {text[:12]}... has more than {_LONGEST_INTEGER:,} digits")
    return RawScalar(text, int(text))


def fraction(text: str) -> RawScalar:
    """Read a number that has a decimal point or an exponent."""
    return RawScalar(text, float(text))


def resolve_scalars(data: Any) -> Any:
    """Replace each RawScalar with its text in ids and tasks, and with its value elsewhere.

    `data` is a plan, a patch or a request that holds a plan. Its depth must be checked first.
    """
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
