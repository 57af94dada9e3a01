"""The `@tool` decorator, which makes a tool of a typed function with a docstring."""

import copy
import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, ParamSpec, TypeVar, Unpack, overload

from goalq.tools.arguments.names import name_errors
from goalq.tools.arguments.parameter import NO_DEFAULT, Parameter
from goalq.tools.arguments.signature import Signature, result_schema, unwrap
from goalq.tools.base import Tool, ToolKeywords, ToolOptions, read_options
from goalq.tools.docstrings import read_docstring
from goalq.tools.errors import BadArguments, BadTool
from goalq.tools.langchain import LangChainTool, is_langchain_tool, name_of

P = ParamSpec("P")
R = TypeVar("R")


class FunctionTool(Tool, Generic[P, R]):
    """A tool made by `@tool`. Calling it calls the function, with no validation and no hooks."""

    def __init__(
        self, function: Callable[P, R], name: str, description: str | None, options: ToolOptions
    ) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise BadTool(f"Tool {name!r} is a generator. Return a list instead of yielding.")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.is_async = inspect.iscoroutinefunction(function)
        self._signature = Signature(name, function)
        self._declared, self._bound = self._signature.parameters, self._signature.bound
        self._defaults = _json_defaults(self._declared)
        docstring = inspect.getdoc(
            self._signature.inner if isinstance(function, functools.partial) else function
        )
        summary, described = read_docstring(docstring or "", [*self._declared, *self._bound])
        schema = self._signature.input_schema(described)
        super().__init__(name, summary if description is None else description, schema, options)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the function directly."""
        return self.function(*args, **kwargs)

    @functools.cached_property
    def output_schema(self) -> dict[str, Any] | None:
        """The JSON schema of the function's return type."""
        return result_schema(self.function)

    def argument_faults(self, args: Mapping[str, Any], unresolved: Collection[str] = ()) -> list[str]:
        """Return a sentence for each way in which the arguments do not fit the signature."""
        return self._check(args, unresolved, float_to_string=False)[1]

    def canonical(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the validated arguments in their normal JSON form."""
        given, errors = self._check(args)
        self._raise_if_invalid(errors)
        return self._in_order(copy.deepcopy(self._defaults) | given)

    def canonical_with_defaults(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the normal form that goalq 0.1 recorded, with every default filled in."""
        given, errors = self._check(args, unset_fields=True)
        self._raise_if_invalid(errors)
        defaults = _json_defaults(self._declared | self._signature.bound_parameters(), unset_fields=True)
        return self._in_order(defaults | given)

    def typed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return each parameter's Python value, or its default."""
        self._raise_if_invalid(self._name_errors(list(args)))
        return {
            name: p.read(args[name]) if name in args else p.default() for name, p in self._declared.items()
        }

    def run(self, arguments: dict[str, Any]) -> Any:
        """Call the function with the arguments as keywords."""
        function: Callable[..., Any] = self.function
        return function(**arguments)

    def _check(
        self, args: Mapping[str, Any], unresolved: Collection[str] = (), **options: bool
    ) -> tuple[dict[str, Any], list[str]]:
        given, errors = {}, self._name_errors(list(dict.fromkeys([*args, *unresolved])))
        for name, parameter in self._declared.items():
            if name in args and name not in unresolved:
                try:
                    given[name] = parameter.canonical(args[name], **options)
                except BadArguments as error:
                    errors.append(str(error))
        return given, errors

    def _name_errors(self, names: list[str]) -> list[str]:
        return name_errors(names, self._declared, self.parameters.get("required", ()))

    def _in_order(self, args: dict[str, Any]) -> dict[str, Any]:
        return {name: args[name] for name in (*self._declared, *self._bound) if name in args}


def _json_defaults(parameters: Mapping[str, Parameter], *, unset_fields: bool = False) -> dict[str, Any]:
    defaults = {name: p.json_default(unset_fields=unset_fields) for name, p in parameters.items()}
    return {name: default for name, default in defaults.items() if default is not NO_DEFAULT}


class FunctionKeywords(ToolKeywords, total=False):
    """The options of `@tool`."""

    name: str | None
    description: str | None


@overload
def tool(function: Callable[P, R], /, **options: Unpack[FunctionKeywords]) -> FunctionTool[P, R]: ...
@overload
def tool(**options: Unpack[FunctionKeywords]) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
@overload
def tool(function: object, /, **options: Unpack[FunctionKeywords]) -> Tool: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Make a function a tool. Arguments that `functools.partial` binds are fixed, and hidden from models.

    `function` may also be a LangChain tool.

    Args:
        name, description: by default, the function's name and docstring.
        effect: "read", "idempotent" or "unsafe" (the default). goalq never repeats an unsafe call by itself.
        approval: True, or a function of the arguments, for calls that a person must approve.
        failed: a function of the result that is true if the tool refused and nothing happened. The call
            then fails with that result as its error, and can be made again.
        undo: a function or a tool that reverses a call. It takes any of the call's arguments, and `result`.
        timeout: seconds for one call.
        retries: further tries after a failure. An unsafe call of unknown outcome still waits for a person.
        max_concurrency, calls_per_minute: limits across all workers.
        untrusted: its results hold text that outsiders wrote.
        free_text: the parameters that may take such text without approval.
    """
    if function is None:
        return functools.partial(tool, **options)
    if is_langchain_tool(function):
        name, description = options.pop("name", None) or name_of(function), options.pop("description", None)
        return LangChainTool(function, name, description, read_options(name, options))
    if not callable(function):
        raise BadTool(
            f'@tool takes its options by keyword, as in @tool(effect="read"), but got {function!r}.'
        )
    own_name = getattr(function, "__name__", "") or getattr(unwrap(function)[0], "__name__", "")
    name = options.pop("name", None) or own_name
    description = options.pop("description", None)
    return FunctionTool(function, name, description, read_options(name, options))
