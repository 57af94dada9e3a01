"""A function's parameters: their schema, and JSON arguments read as their types."""

import inspect
import typing
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from goalq.errors import NoJsonForm, describe_error
from goalq.serialization.json_codec import dumps
from goalq.serialization.jsonable import NotFinite, to_json, to_normal_json
from goalq.tools.compact_schema import Schema, compact
from goalq.tools.errors import BadArguments, BadTool

_ABSENT: Any = object()


class _Schemas(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        """Without the long pattern that pydantic gives for a Decimal's digits."""
        if self.mode == "serialization":
            return {"type": "string"}
        choices = super().decimal_schema(schema).get("anyOf", [{"type": "number"}])
        return {"anyOf": [choices[0], {"type": "string"}]}


class Parameter:
    def __init__(self, name: str, annotation: Any, default: Any) -> None:
        self.name = name
        self.field = (
            FieldInfo.from_annotation(annotation)
            if default is inspect.Parameter.empty
            else FieldInfo.from_annotated_attribute(annotation, default)
        )
        rules = (*self.field.metadata, Field(discriminator=self.field.discriminator))
        self.adapter: TypeAdapter[Any] = TypeAdapter(Annotated[self.field.annotation, *rules])  # type: ignore[arg-type]
        self.adapter.json_schema()
        self.json_default = self._json_default()
        self.has_json_default = self.json_default is not _ABSENT

    def read(self, given: Any) -> Any:
        """The typed value of a JSON argument."""
        if given is None and self.field.default is None:
            return None
        try:
            return self.adapter.validate_json(dumps(to_json(given)))
        except ValidationError as error:
            raise BadArguments(" ".join(map(self._fault, error.errors()[:5]))) from None
        except Exception as error:
            raise BadArguments(f"Argument {self.name!r} is not valid: {describe_error(error)}") from error

    def default(self) -> Any:
        if self.field.default_factory is None:
            return self.field.default  # Not pydantic's copy of it: it may be a sentinel or a client.
        return self.field.get_default(call_default_factory=True, validated_data={})

    def canonical(self, given: Any) -> Any:
        """The normal form of an argument, or the argument as given if that form would mean something else.

        It would with a secret, a validator that converts units, or a nested default such as a fresh UUID.
        """
        value = self.read(given)
        try:
            form = to_normal_json(value)
            if form == given or self.read(form) == value == self.read(given):
                return form
        except NotFinite:
            raise BadArguments(f"Argument {self.name!r} is not valid: numbers must be finite.") from None
        except (NoJsonForm, BadArguments):
            pass
        return to_json(given)

    def _json_default(self) -> Any:
        """_ABSENT unless the default is always the same, and its JSON form reads back as itself."""
        if self.field.is_required() or self.field.default_factory not in (None, list, dict, set, tuple):
            return _ABSENT
        with suppress(NoJsonForm, BadArguments):
            form = self.canonical(to_json(self.default()))
            if self.read(form) == self.default():
                return form
        return _ABSENT

    def _fault(self, error: Any) -> str:
        where = ".".join(map(str, (self.name, *error["loc"])))
        return f"Argument {where!r} is not valid: {error['msg'].rstrip('.')}."


def read_parameters(tool: str, function: Callable[..., Any]) -> dict[str, Parameter]:
    declared = inspect.signature(function).parameters
    return {name: _parameter(tool, function, parameter) for name, parameter in declared.items()}


def _parameter(tool: str, function: Callable[..., Any], declared: inspect.Parameter) -> Parameter:
    subject = f"Parameter {declared.name!r} of tool {tool!r}"
    if declared.kind not in (declared.POSITIONAL_OR_KEYWORD, declared.KEYWORD_ONLY):
        raise BadTool(f"{subject} is {declared.kind.description}. A model passes each argument by its name.")
    if declared.name == "self":
        raise BadTool(f"Tool {tool!r} is a method. Make it from an instance: goalq.tool(instance.{tool}).")
    try:
        return Parameter(declared.name, _resolve(declared.annotation, function), declared.default)
    except NameError as error:
        raise BadTool(f"{subject} has a type that its module does not define: {error}.") from None
    except Exception as error:
        raise BadTool(
            f"{subject} has a type that cannot be read from JSON: "
            f"{inspect.formatannotation(declared.annotation)}. "
            "Use plain types, dataclasses or pydantic models."
        ) from error


def _resolve(annotation: Any, function: Callable[..., Any]) -> Any:
    """One annotation at a time, so that a return type imported only for type checkers does no harm."""
    if annotation is inspect.Parameter.empty:
        return Any
    holder = type("Holder", (), {"__annotations__": {"it": annotation}})
    names = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    return typing.get_type_hints(holder, names, {}, include_extras=True)["it"]


def schema_of(parameters: Mapping[str, Parameter], descriptions: Mapping[str, str]) -> Schema:
    schemas, definitions = TypeAdapter.json_schemas(
        [(name, "validation", parameter.adapter) for name, parameter in parameters.items()],
        schema_generator=_Schemas,
    )
    properties = {name: dict(schemas[name, "validation"]) for name in parameters}
    for name, parameter in parameters.items():
        worded = (note for note in parameter.field.metadata if isinstance(note, str))
        if description := parameter.field.description or next(worded, None) or descriptions.get(name):
            properties[name]["description"] = description
        if parameter.has_json_default:
            properties[name]["default"] = parameter.json_default
    required = [name for name, parameter in parameters.items() if parameter.field.is_required()]
    schema = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return compact(schema | definitions)


def return_schema(function: Callable[..., Any]) -> Schema | None:
    """Return the JSON schema of the function's return type, or None if it has none."""
    try:
        adapter = TypeAdapter(_resolve(inspect.signature(function).return_annotation, function))
        schema = adapter.json_schema(mode="serialization", schema_generator=_Schemas)
    except Exception:
        return None
    return compact(schema, keep_null=True) or None


def name_faults(given: Collection[str], known: Collection[str], required: Collection[str]) -> list[str]:
    takes = ", ".join(known) or "no arguments"
    unknown = [
        f"Argument {name!r} is unknown; the tool takes {takes}." for name in given if name not in known
    ]
    return unknown + [f"Argument {name!r} is missing." for name in required if name not in given]
