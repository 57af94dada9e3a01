"""A tool is a typed function with a docstring."""

import copy
import functools
import inspect
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, Literal, ParamSpec, Self, TypedDict, TypeVar, Unpack, overload

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from goalq.errors import describe_error
from goalq.model.calls import ToolSchema
from goalq.tools.approval import Approval, approval_rule
from goalq.tools.docstrings import read_docstring
from goalq.tools.errors import BadArguments, BadTool, NothingHappened
from goalq.tools.parameters import name_faults, read_parameters, return_schema, schema_of

__all__ = ["BadArguments", "Effect", "FunctionTool", "NothingHappened", "Policy", "Tool", "tool"]

P = ParamSpec("P")
R = TypeVar("R")
Effect = Literal["read", "idempotent", "unsafe"]

log = logging.getLogger(__name__)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


class Policy(BaseModel):
    """How a tool may be called."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    effect: Effect = "unsafe"
    approval: Approval = False
    timeout: float | None = Field(None, gt=0)
    retries: int = Field(0, ge=0)
    max_concurrency: int | None = Field(None, ge=1)
    calls_per_minute: float | None = Field(None, gt=0)


class Tool(ABC):
    """Something that a step can call with JSON arguments."""

    is_async: bool

    def __init__(self, name: str, description: str, parameters: dict[str, Any], policy: Policy) -> None:
        if not _NAME.fullmatch(name):
            raise BadTool(
                f"Model endpoints refuse the tool name {name!r}. Give it a name= of up to 64 ASCII letters, "
                "digits, '_' and '-' that starts with a letter."
            )
        self.name = name
        self.description = description
        self.parameters = parameters
        self.schema = ToolSchema(name, description, parameters)
        self.effect = policy.effect
        self.timeout = policy.timeout
        self.retries = policy.retries
        self.max_concurrency = policy.max_concurrency
        self.calls_per_minute = policy.calls_per_minute
        self._approval = approval_rule(name, policy.approval, parameters.get("properties", {}))

    def __repr__(self) -> str:
        return f"<tool {self.name}>"

    @property
    def output_schema(self) -> dict[str, Any] | None:
        """The JSON schema of a result as it is stored, or None if that is not known."""
        return None

    @abstractmethod
    def argument_faults(self, args: Mapping[str, Any], unresolved: Collection[str] = ()) -> list[str]:
        """A sentence for each fault. Arguments in `unresolved` count as given, and are not read."""

    @abstractmethod
    def canonical(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """The checked arguments as JSON, with defaults, and the same for equal calls. Raises BadArguments."""

    @abstractmethod
    def typed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """The checked arguments as `run` takes them. Raises BadArguments."""

    @abstractmethod
    def run(self, arguments: dict[str, Any]) -> Any:
        """The result, or an awaitable of it."""

    def needs_approval(self, args: Mapping[str, Any]) -> bool:
        if isinstance(self._approval, bool):
            return self._approval
        try:
            return bool(self._approval(self.typed(args)))
        except Exception as error:
            log.warning(
                "The approval rule of %s failed, so a person decides: %s", self.name, describe_error(error)
            )
            return True

    def limited(self, max_concurrency: int | None, calls_per_minute: float | None) -> Self:
        """A copy in which the limits that are given replace the tool's own."""
        limited = copy.copy(self)
        limited.max_concurrency = max_concurrency or self.max_concurrency
        limited.calls_per_minute = calls_per_minute or self.calls_per_minute
        return limited

    def _refusal(self, faults: list[str]) -> BadArguments:
        return BadArguments(f"Tool {self.name!r} was not called. {' '.join(faults)}")


class FunctionTool(Tool, Generic[P, R]):
    """What `@tool` makes. Calling it calls the function, with no checks and no hooks."""

    def __init__(self, function: Callable[P, R], name: str, description: str | None, policy: Policy) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise BadTool(f"Tool {name!r} is a generator. Return a list instead of yielding.")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.is_async = inspect.iscoroutinefunction(function)
        self._declared = read_parameters(name, function)
        docstring = inspect.getdoc(getattr(function, "func", function)) or ""
        summary, described = read_docstring(docstring, self._declared)
        schema = schema_of(self._declared, described)
        super().__init__(name, summary if description is None else description, schema, policy)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    @functools.cached_property
    def output_schema(self) -> dict[str, Any] | None:
        return return_schema(self.function)

    def argument_faults(self, args: Mapping[str, Any], unresolved: Collection[str] = ()) -> list[str]:
        return self._check(args, unresolved)[1]

    def canonical(self, args: Mapping[str, Any]) -> dict[str, Any]:
        given, faults = self._check(args)
        if faults:
            raise self._refusal(faults)
        filled = {
            name: copy.deepcopy(p.json_default) for name, p in self._declared.items() if p.has_json_default
        }
        return {name: (filled | given)[name] for name in self._declared if name in given or name in filled}

    def typed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        if faults := self._name_faults(list(args)):
            raise self._refusal(faults)
        return {
            name: p.read(args[name]) if name in args else p.default() for name, p in self._declared.items()
        }

    def run(self, arguments: dict[str, Any]) -> Any:
        function: Callable[..., Any] = self.function
        return function(**arguments)

    def _check(
        self, args: Mapping[str, Any], unresolved: Collection[str] = ()
    ) -> tuple[dict[str, Any], list[str]]:
        given, faults = {}, self._name_faults(list(dict.fromkeys([*args, *unresolved])))
        for name, parameter in self._declared.items():
            if name in args and name not in unresolved:
                try:
                    given[name] = parameter.canonical(args[name])
                except BadArguments as fault:
                    faults.append(str(fault))
        return given, faults

    def _name_faults(self, names: list[str]) -> list[str]:
        return name_faults(names, self._declared, self.parameters.get("required", ()))


class PolicyOptions(TypedDict, total=False):
    """The options that every kind of tool takes. See `tool`."""

    effect: Effect
    approval: Approval
    timeout: float | None
    retries: int
    max_concurrency: int | None
    calls_per_minute: float | None


class Options(PolicyOptions, total=False):
    """The options of `@tool`."""

    name: str | None
    description: str | None


@overload
def tool(function: Callable[P, R], /, **options: Unpack[Options]) -> FunctionTool[P, R]: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Make a function a tool.

    Args:
        name, description: by default, the function's name and docstring.
        effect: "read", "idempotent" or "unsafe" (the default). goalq never repeats an unsafe call by itself.
        approval: True, or a function of the arguments, for calls that a person must approve.
        timeout: seconds for one call.
        retries: further tries after a failure. An unsafe call of unknown outcome still waits for a person.
        max_concurrency, calls_per_minute: limits across all workers.
    """
    if function is None:
        return functools.partial(tool, **options)
    if not callable(function):
        raise BadTool(
            f'@tool takes its options by keyword, as in @tool(effect="read"), but got {function!r}.'
        )
    name = options.pop("name", None) or getattr(function, "__name__", "")
    description = options.pop("description", None)
    return FunctionTool(function, name, description, read_policy(name, options))


def read_policy(name: str, options: Mapping[str, Any]) -> Policy:
    """Validate the options of the tool `name`. Raises BadTool."""
    try:
        return Policy(**options)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadTool(f"Option {fault['loc'][0]!r} of tool {name!r} is not valid: {fault['msg']}.") from None
