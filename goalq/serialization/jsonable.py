"""The JSON form of the Python values that tools take and return."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, MappingView, Set
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from goalq.errors import NoJsonForm, describe_error
from goalq.serialization.arrays import from_numpy_or_pandas
from goalq.serialization.json_codec import as_text, dumps

MAX_DEPTH = 64
# Python refuses to write or read an integer of more than 4,300 digits.
_TOO_LARGE = 10**4300


class NotFinite(NoJsonForm):
    """NaN or an infinity."""


def to_json(value: Any, binary: Callable[[bytes], Any] | None = None) -> Any:
    """Return `value` as plain JSON data, with a Decimal as a string of its digits. Raises NoJsonForm.

    `binary` can give the JSON that stands for some bytes, or None to leave them to be read as text.
    """
    return _Conversion(binary).convert(value)


def to_normal_json(value: Any, *, unset_fields: bool = False) -> Any:
    """Like `to_json`, but equal values get one form: Decimal("5.0") and Decimal("5") are both "5".

    A pydantic model has only the fields that were set, unless `unset_fields`.
    """
    return _NormalConversion(unset_fields).convert(value)


class _Conversion:
    def __init__(self, binary: Callable[[bytes], Any] | None = None) -> None:
        self._binary = binary
        self._path: list[str | int] = []
        self._open: set[int] = set()

    def convert(self, value: Any) -> Any:
        if value is None or type(value) in (str, bool):
            return value
        if isinstance(value, Enum):
            return self.convert(value.value)
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, int | float | Decimal):
            return self._number(value)
        if isinstance(value, bytes | bytearray):
            return (self._binary and self._binary(bytes(value))) or self._text(value)
        if id(value) in self._open:
            raise self._error("it contains itself")
        self._open.add(id(value))
        converted = self._compound(value)
        self._open.remove(id(value))
        return converted

    def _number(self, number: int | float | Decimal) -> Any:
        if isinstance(number, int):
            if abs(number) >= _TOO_LARGE:
                raise self._error("the integer has more than 4,300 digits")
            return int(number)
        if not (number.is_finite() if isinstance(number, Decimal) else math.isfinite(number)):
            raise self._error(f"{number} is not a finite number", NotFinite)
        return self._decimal(number) if isinstance(number, Decimal) else float(number)

    def _decimal(self, number: Decimal) -> str:
        return str(number)

    def _text(self, data: bytes | bytearray) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise self._error("the bytes are not UTF-8 text; save them with goalq.save_artifact") from None

    def _compound(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return self._object(value)
        if (plain := from_numpy_or_pandas(value)) is not value:
            return self.convert(plain)
        if isinstance(value, Set) and not isinstance(value, MappingView):
            # A set's own order differs from one process to the next.
            return sorted((self._child(at, item) for at, item in enumerate(value)), key=_set_order)
        if isinstance(value, list | tuple | deque | range | MappingView):
            return [self._child(at, item) for at, item in enumerate(value)]  # type: ignore[arg-type]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return self._object(
                {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            )
        return self.convert(self._model(value) if isinstance(value, BaseModel) else self._other(value))

    def _object(self, mapping: Mapping[Any, Any]) -> dict[str, Any]:
        converted: dict[str, Any] = {}
        for key, item in mapping.items():
            name = as_text(self.convert(key))
            if name in converted:
                raise self._error(f"two of its keys are both written {name!r}")
            converted[name] = self._child(name, item)
        return converted

    def _child(self, at: str | int, value: Any) -> Any:
        if len(self._path) >= MAX_DEPTH:
            raise NoJsonForm(f"The value has no JSON form: it is nested more than {MAX_DEPTH} levels deep.")
        self._path.append(at)
        converted = self.convert(value)
        self._path.pop()
        return converted

    def _model(self, model: BaseModel) -> Any:
        try:
            return self._dump(model)
        except Exception as error:
            raise self._error(f"{type(model).__name__} cannot be dumped ({describe_error(error)})") from error

    def _dump(self, model: BaseModel) -> Any:
        return model.model_dump(mode="json", by_alias=True, fallback=to_json)

    def _other(self, value: Any) -> Any:
        """Dates, UUIDs, paths and the like. An iterator is refused because it may never end."""
        problem = f"it is of type {type(value).__name__}; use a dict, list, dataclass or pydantic model"
        if isinstance(value, Iterator):
            raise self._error(problem)
        try:
            return to_jsonable_python(value)
        except Exception:
            raise self._error(problem) from None

    def _error(self, problem: str, kind: type[NoJsonForm] = NoJsonForm) -> NoJsonForm:
        where = f" at {'.'.join(map(str, self._path))}" if self._path else ""
        return kind(f"The value{where} has no JSON form: {problem}.")


class _NormalConversion(_Conversion):
    def __init__(self, unset_fields: bool) -> None:
        super().__init__()
        self._unset_fields = unset_fields

    def _decimal(self, number: Decimal) -> str:
        # Decimal.normalize would round to 28 digits, and write 100 as 1E+2.
        if abs(number.adjusted()) > 100:
            return str(number)
        digits = f"{number:f}" if number else "0"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits

    def _dump(self, model: BaseModel) -> Any:
        return model.model_dump(
            by_alias=True, round_trip=True, exclude_unset=not self._unset_fields, warnings=False
        )


def _set_order(item: Any) -> tuple[float, str]:
    return (item, "") if isinstance(item, int | float) else (math.inf, dumps(item, sort_keys=True))
