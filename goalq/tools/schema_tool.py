"""A tool that is defined by JSON schemas instead of a function's signature."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, Unpack

from goalq.serialization.json_schema import schema_fault
from goalq.tools.base import Tool, ToolKeywords, ToolOptions, read_options
from goalq.tools.compact_schema import Schema, compact
from goalq.tools.errors import BadTool


class SchemaTool(Tool):
    """A tool whose arguments are checked against a JSON schema and passed on as JSON values."""

    def __init__(
        self,
        name: str,
        description: str,
        parameters: Schema,
        function: Callable[..., Any],
        output_schema: Schema | None,
        options: ToolOptions,
    ) -> None:
        from goalq.tools.arguments.schema import ArgumentSchema  # Importing jsonschema is slow.

        shown = {"type": "object", "properties": {}} | compact(parameters)
        super().__init__(name, description.strip(), shown, options)
        self.function = function
        self.is_async = inspect.iscoroutinefunction(function)
        self._arguments = ArgumentSchema(parameters)
        self._output_schema = output_schema

    @property
    def output_schema(self) -> Schema | None:
        """The result's JSON schema, if one was given."""
        return compact(self._output_schema or {}, keep_null=True) or None

    def argument_faults(self, args: Mapping[str, Any], unresolved: Collection[str] = ()) -> list[str]:
        """Return a sentence for each way in which the arguments break the schema."""
        return self._arguments.check(args, unresolved, float_to_string=False)[1]

    def canonical(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the validated arguments, sorted by name and with 5.0 written as 5."""
        return dict(sorted(_whole_numbers(self.typed(args)).items()))

    def typed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the validated arguments, converted to the schema's types."""
        arguments, errors = self._arguments.check(args)
        self._raise_if_invalid(errors)
        return arguments

    def run(self, arguments: dict[str, Any]) -> Any:
        """Call the function with the arguments as keywords."""
        return self.function(**arguments)

    def all_arguments(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the typed arguments. One that was left out has the schema's default, or is None."""
        left_out = dict.fromkeys(self.parameters["properties"])
        return left_out | self._arguments.with_defaults(self.typed(args))


def _whole_numbers(value: Any) -> Any:
    """JSON Schema does not tell 5.0 from 5, so neither may an idempotency key."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def tool_from_schema(
    name: str,
    description: str,
    parameters: Schema,
    function: Callable[..., Any],
    output_schema: Schema | None = None,
    **options: Unpack[ToolKeywords],
) -> SchemaTool:
    """Make a tool from JSON schemas.

    Args:
        parameters: the JSON schema of an object that holds the arguments.
        function: called as `function(**arguments)`, and may be async. It gets only the arguments
            that the caller wrote: the schema's defaults are not filled in.
        output_schema: the JSON schema of the result. It is shown to the planner, and not enforced.
        options: those of `@goalq.tool`, such as `effect` and `approval`.
    """
    if not callable(function):
        raise BadTool(f"The function of tool {name!r} is not callable: {function!r}.")
    for role, schema in ("parameters", parameters), ("output_schema", output_schema or {}):
        if problem := schema_fault(schema) if isinstance(schema, dict) else "it must be a dict":
            raise BadTool(f"The {role} of tool {name!r} is not a valid JSON schema: {problem}.")
    if parameters.get("type", "object") != "object":
        raise BadTool(f'The parameters of tool {name!r} must be a schema of "type": "object".')
    return SchemaTool(name, description, parameters, function, output_schema, read_options(name, options))
