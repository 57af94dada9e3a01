"""What a caller can state about a file, where its content leaves more than one reading."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from goalq.errors import InvalidInput
from goalq.serialization.data_model import DataModel
from goalq.validation import describe_value, validate_fields


class ReadOptions(DataModel):
    """How to read a file. What is not stated is found from the content."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    encoding: str | None = None
    """Such as `gbk` or `cp1252`."""
    separator: str | None = None
    """The character between cells, or `tab`."""
    header_row: int | None = Field(None, ge=0)
    """The line or row that names the columns, from 1. With 0 there is none."""
    sheet: str | None = None
    """The name of a workbook's sheet."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first in `01/02/2024`."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode("utf-8" if encoding is None else encoding)
        except (LookupError, ValueError):
            raise ValueError("should be an encoding, such as utf-8, gbk or cp1252") from None
        return encoding

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        separator = "\t" if separator in ("tab", "\\t") else separator
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError("should be one character, or tab")
        return separator


NO_OPTIONS = ReadOptions()


def parse_options(given: Any, subject: str) -> ReadOptions:
    """Validate a caller's options. Raises InvalidInput, which starts with `subject`."""
    if given is None or isinstance(given, ReadOptions):
        return given or NO_OPTIONS
    if not isinstance(given, Mapping):
        raise InvalidInput(f"{subject} should be an object, but is {describe_value(given)}.")
    fitting, misfits = validate_fields(ReadOptions, given)
    if misfits:
        problems = (misfit.problem.replace(" error, should", " should") for misfit in misfits)
        raise InvalidInput("\n".join(f"{subject} {problem}" for problem in problems))
    return ReadOptions(**fitting)
