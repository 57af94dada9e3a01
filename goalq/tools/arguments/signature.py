"""Reading a function's signature: its parameters, and JSON schemas for them and for its result."""

import functools
import inspect
import operator
import sys
import types
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import typing_extensions
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from goalq.tools.arguments.parameter import NO_DEFAULT, Parameter
from goalq.tools.compact_schema import Schema, compact
from goalq.tools.errors import BadTool


class Signature:
    """The signature of a tool's function. Raises BadTool if a model could not call it."""

    def __init__(self, tool: str, function: Callable[..., Any]) -> None:
        self._tool = tool
        self.inner, self.bound = unwrap(function)
        """The function under any decorators, and the keyword arguments that `functools.partial` fixed."""
        if isinstance(function, functools.partial):
            # After update_wrapper, `inspect` would describe the function and not the partial.
            function = functools.partial(function.func, *function.args, **function.keywords)
        self._signature = inspect.signature(function)
        self.parameters = {
            name: self._parameter(declared)
            for name, declared in self._signature.parameters.items()
            if name not in self.bound
        }

    def bound_parameters(self) -> dict[str, Parameter]:
        """Return the parameters that a partial fixed, as far as their types have a JSON form."""
        parameters = {}
        for name in self.bound.keys() & self._signature.parameters.keys():
            with suppress(BadTool):
                parameters[name] = self._parameter(self._signature.parameters[name])
        return parameters

    def input_schema(self, descriptions: Mapping[str, str]) -> Schema:
        """Return the JSON schema of the arguments, with each one's description from `descriptions`."""
        schemas, definitions = TypeAdapter.json_schemas(
            [(name, "validation", parameter.adapter) for name, parameter in self.parameters.items()],
            schema_generator=_SchemaGenerator,
        )
        properties = {name: dict(schemas[name, "validation"]) for name in self.parameters}
        for name, parameter in self.parameters.items():
            notes = (note for note in parameter.field.metadata if isinstance(note, str))
            if description := parameter.field.description or next(notes, None) or descriptions.get(name):
                properties[name]["description"] = description
            if (default := parameter.json_default(unset_fields=True)) is not NO_DEFAULT:
                properties[name]["default"] = default
        required = [name for name, parameter in self.parameters.items() if parameter.field.is_required()]
        schema = {"type": "object", "properties": properties} | ({"required": required} if required else {})
        return compact(schema | definitions)

    def _parameter(self, declared: inspect.Parameter) -> Parameter:
        tool = self._tool
        subject = f"Parameter {declared.name!r} of tool {tool!r}"
        if declared.kind not in (declared.POSITIONAL_OR_KEYWORD, declared.KEYWORD_ONLY):
            raise BadTool(
                f"{subject} is {declared.kind.description}. A model passes each argument by its name."
            )
        if declared.name == "self":
            raise BadTool(
                f"Tool {tool!r} is a method. Make it from an instance: goalq.tool(instance.{tool})."
            )
        try:
            return Parameter(declared.name, _resolve(declared.annotation, self.inner), declared.default)
        except NameError as error:
            raise BadTool(f"{subject} has a type that its module does not define: {error}.") from None
        except Exception as error:
            advice = "Use plain types, dataclasses or pydantic models."
            if getattr(error, "code", None) == "typed-dict-version":
                advice = "Before Python 3.12, import its TypedDict from typing_extensions."
            raise BadTool(
                f"{subject} has a type that cannot be read from JSON: "
                f"{inspect.formatannotation(declared.annotation)}. {advice}"
            ) from error


def result_schema(function: Callable[..., Any]) -> Schema | None:
    """Return the JSON schema of the function's return type, or None if it has none."""
    try:
        adapter = TypeAdapter(_resolve(inspect.signature(function).return_annotation, unwrap(function)[0]))
        schema = adapter.json_schema(mode="serialization", schema_generator=_SchemaGenerator)
    except Exception:
        return None
    return compact(schema, keep_null=True) or None


def _resolve(annotation: Any, function: Callable[..., Any]) -> Any:
    """Evaluate one annotation, so that another which exists only for type checkers does no harm."""
    if annotation is inspect.Parameter.empty:
        return Any
    holder = type("Holder", (), {"__annotations__": {"it": annotation}})
    names = getattr(function, "__globals__", {})
    resolved = typing.get_type_hints(holder, names, {}, include_extras=True)["it"]
    return resolved if sys.version_info >= (3, 12) else _backport_typed_dicts(resolved, ())


def unwrap(function: Callable[..., Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the function inside decorators and partials, and the keyword arguments that those fixed."""
    inner = inspect.unwrap(function, stop=lambda wrapper: isinstance(wrapper, functools.partial))
    if not isinstance(inner, functools.partial):
        return inner, {}
    innermost, bound = unwrap(inner.func)
    return innermost, bound | inner.keywords


def _backport_typed_dicts(annotation: Any, inside: tuple[Any, ...]) -> Any:
    """Rebuild each `typing.TypedDict` as that of typing_extensions, which pydantic needs on Python 3.11."""
    if typing.is_typeddict(annotation) and annotation not in inside:
        fields = {}
        for name, hint in typing.get_type_hints(annotation, include_extras=True).items():
            hint = _backport_typed_dicts(hint, (*inside, annotation))
            marked = typing.get_origin(hint) in (typing.Required, typing.NotRequired)
            fields[name] = (
                hint if marked or name in annotation.__required_keys__ else typing.NotRequired[hint]
            )
        return typing_extensions.TypedDict(annotation.__name__, fields)  # type: ignore[operator]
    origin, old = typing.get_origin(annotation), typing.get_args(annotation)
    new = tuple(_backport_typed_dicts(argument, inside) for argument in old)
    if new == old:
        return annotation
    if origin is types.UnionType:
        return functools.reduce(operator.or_, new)
    return origin[new if len(new) > 1 else new[0]]


class _SchemaGenerator(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        """Leave out the long pattern that pydantic gives for a Decimal's digits."""
        if self.mode == "serialization":
            return {"type": "string", "format": "decimal"}
        choices = super().decimal_schema(schema).get("anyOf", [{"type": "number"}])
        return {"anyOf": [choices[0], {"type": "string"}]}
