"""One parameter of a Python function, and how a JSON argument is read as its type."""

import inspect
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from goalq.errors import NoJsonForm, describe_error
from goalq.serialization.json_codec import dumps
from goalq.serialization.jsonable import NotFinite, to_json, to_normal_json
from goalq.tools.arguments.coercion import coerce
from goalq.tools.errors import BadArguments

NO_DEFAULT: Any = object()


class Parameter:
    """A parameter's type and default. Methods that read an argument raise BadArguments."""

    def __init__(self, name: str, annotation: Any, default: Any) -> None:
        self.name = name
        self.field = (
            FieldInfo.from_annotation(annotation)
            if default is inspect.Parameter.empty
            else FieldInfo.from_annotated_attribute(annotation, default)
        )
        rules = (*self.field.metadata, Field(discriminator=self.field.discriminator))
        self.adapter: TypeAdapter[Any] = TypeAdapter(Annotated[self.field.annotation, *rules])  # type: ignore[arg-type]
        self._schema = self.adapter.json_schema()

    def read(self, given: Any) -> Any:
        """Return the typed value of a JSON argument."""
        return self._read(given)[1]

    def default(self) -> Any:
        """Return the value that the function gets when the argument is left out."""
        if self.field.default_factory is None:
            return self.field.default  # Not pydantic's copy of it: it may be a sentinel or a client.
        return self.field.get_default(call_default_factory=True, validated_data={})

    def canonical(self, given: Any, *, unset_fields: bool = False, float_to_string: bool = True) -> Any:
        """Return the normal form of an argument, or the argument itself if that form means something else.

        It does with a secret, a validator that converts units, or a nested default such as a fresh UUID.
        A pydantic model knows which fields were set, so the others are left out unless `unset_fields`.
        """
        given, value = self._read(given, float_to_string)
        try:
            form = to_normal_json(value, unset_fields=unset_fields)
            if form == given or self.read(form) == value == self.read(given):
                return form
        except NotFinite:
            raise BadArguments(f"Argument {self.name!r} is not valid: numbers must be finite.") from None
        except (NoJsonForm, BadArguments):
            pass
        return given

    def json_default(self, *, unset_fields: bool = False) -> Any:
        """Return the default's normal form, or NO_DEFAULT if it varies or does not read back as itself."""
        if self.field.is_required() or self.field.default_factory not in (None, list, dict, set, tuple):
            return NO_DEFAULT
        with suppress(NoJsonForm, BadArguments):
            written = to_normal_json(self.default(), unset_fields=unset_fields)
            form = self.canonical(written, unset_fields=unset_fields)
            if self.read(form) == self.default():
                return form
        return NO_DEFAULT

    def _read(self, given: Any, float_to_string: bool = True) -> tuple[Any, Any]:
        """Return the argument as JSON, coerced if it had to be, and its typed value."""
        if given is None and self.field.default is None:
            return None, None
        try:
            given = to_json(given)
            try:
                return given, self.adapter.validate_json(dumps(given))
            except ValidationError as error:
                if _is_strict(error):
                    raise
            given = coerce(given, self._schema, float_to_string=float_to_string)
            return given, self.adapter.validate_json(dumps(given))
        except ValidationError as error:
            raise BadArguments(" ".join(map(self._describe, error.errors()[:5]))) from None
        except Exception as error:
            raise BadArguments(f"Argument {self.name!r} is not valid: {describe_error(error)}") from error

    def _describe(self, error: Any) -> str:
        where = ".".join(map(str, (self.name, *error["loc"])))
        return f"Argument {where!r} is not valid: {error['msg'].rstrip('.')}."


def _is_strict(error: ValidationError) -> bool:
    """Whether pydantic refused even to try converting a string, as it does for StrictInt."""
    return any(
        detail["type"] in ("int_type", "float_type", "bool_type") and isinstance(detail["input"], str)
        for detail in error.errors()
    )
