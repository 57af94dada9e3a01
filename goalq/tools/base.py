"""What every kind of tool has: a name, schemas, and options for calling it."""

import copy
import inspect
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, Self, TypedDict

from pydantic import ConfigDict, Field, ValidationError

from goalq.errors import describe_error
from goalq.model.calls import ToolSchema
from goalq.serialization.data_model import DataModel
from goalq.tools.approval import Approval, approval_rule
from goalq.tools.errors import BadArguments, BadTool
from goalq.tools.undo import read_undo

Effect = Literal["read", "idempotent", "unsafe"]

log = logging.getLogger("goalq.tools.tool")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


class ToolOptions(DataModel):
    """How a tool may be called. `goalq.tool` describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    effect: Effect = "unsafe"
    approval: Approval = False
    failed: Callable[[Any], object] | None = None
    undo: Any = None
    timeout: float | None = Field(None, gt=0)
    retries: int = Field(0, ge=0)
    max_concurrency: int | None = Field(None, ge=1)
    calls_per_minute: float | None = Field(None, gt=0)
    untrusted: bool = False
    free_text: Sequence[str] = ()


class ToolKeywords(TypedDict, total=False):
    """The fields of `ToolOptions`, as keyword arguments."""

    effect: Effect
    approval: Approval
    failed: Callable[[Any], object] | None
    undo: Any
    timeout: float | None
    retries: int
    max_concurrency: int | None
    calls_per_minute: float | None
    untrusted: bool
    free_text: Sequence[str]


def read_options(name: str, keywords: Mapping[str, Any]) -> ToolOptions:
    """Validate the options of the tool `name`. Raises BadTool."""
    try:
        options = ToolOptions(**keywords)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadTool(f"Option {first['loc'][0]!r} of tool {name!r} is not valid: {first['msg']}.") from None
    if options.failed and not _takes_one_argument(options.failed):
        raise BadTool(
            f"Option 'failed' of tool {name!r} must be a plain function of one argument, the result."
        )
    return options


def _takes_one_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # Some built-in functions have no signature.
        pass
    return not inspect.iscoroutinefunction(function)


class Tool(ABC):
    """Something that a step can call with JSON arguments."""

    is_async: bool
    instructions: str = ""
    """What its MCP server says about using its tools. A prompt shows each such text once."""
    _bound: Mapping[str, Any] = MappingProxyType({})
    """Arguments that are fixed, and hidden from the model."""

    def __init__(self, name: str, description: str, parameters: dict[str, Any], options: ToolOptions) -> None:
        if not _NAME.fullmatch(name):
            raise BadTool(
                f"Model endpoints refuse the tool name {name!r}. Give it a name= of up to 64 ASCII letters, "
                "digits, '_' and '-' that starts with a letter."
            )
        self.name = name
        self.description = description
        self.parameters = parameters
        self.schema = ToolSchema(name, description, parameters)
        self.effect = options.effect
        self.timeout = options.timeout
        self.retries = options.retries
        self.max_concurrency = options.max_concurrency
        self.calls_per_minute = options.calls_per_minute
        self.untrusted = options.untrusted
        self.free_text = self._parameters_named(options.free_text)
        self.may_need_approval = options.approval is not False
        self._failed = options.failed
        arguments = [*parameters.get("properties", ()), *self._bound]
        self._approval = approval_rule(name, options.approval, arguments)
        self.undo = None if options.undo is None else read_undo(name, options.effect, options.undo, arguments)

    def __repr__(self) -> str:
        return f"<tool {self.name}>"

    @property
    def output_schema(self) -> dict[str, Any] | None:
        """The JSON schema of a result as it is stored, or None if that is not known."""
        return None

    @abstractmethod
    def argument_faults(self, args: Mapping[str, Any], unresolved: Collection[str] = ()) -> list[str]:
        """Return a sentence for each validation error in arguments that were written in a plan or an edit.

        Arguments in `unresolved` count as given, and are not read. A float that is written for a string
        is an error here, though a call converts it: 1.1 may have been the version 1.10.
        """

    @abstractmethod
    def canonical(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the validated arguments as JSON, in one form for calls that the tool cannot tell apart.

        This form is recorded, shown for approval and hashed into the idempotency key. Raises BadArguments.
        """

    def canonical_with_defaults(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the form that goalq 0.1 recorded, in which every default is filled in.

        Goals that it submitted keep this form, so that an upgrade does not change their idempotency keys.
        """
        return self.canonical(args)

    @abstractmethod
    def typed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the validated arguments as `run` takes them. Raises BadArguments."""

    @abstractmethod
    def run(self, arguments: dict[str, Any]) -> Any:
        """Call the tool, and return its result or an awaitable of it."""

    def needs_approval(self, args: Mapping[str, Any]) -> bool:
        """Whether a person must approve this call. They must if the rule raises."""
        if isinstance(self._approval, bool):
            return self._approval
        try:
            return bool(self._approval(self.all_arguments(args)))
        except Exception as error:
            log.warning(
                "The approval rule of %s failed, so a person decides: %s", self.name, describe_error(error)
            )
            return True

    def is_refusal(self, result: Any) -> bool:
        """Whether `failed=` says that this result is a refusal.

        If it raises, the call may have had its effect, so the result stands and the call is not repeated.
        """
        try:
            return bool(self._failed and self._failed(result))
        except Exception as error:
            log.warning("failed= of %s raised, so its result stands: %s", self.name, describe_error(error))
            return False

    def limited(self, max_concurrency: int | None, calls_per_minute: float | None) -> Self:
        """Return a copy in which the limits that are given replace the tool's own."""
        limited = copy.copy(self)
        limited.max_concurrency = max_concurrency or self.max_concurrency
        limited.calls_per_minute = calls_per_minute or self.calls_per_minute
        return limited

    def trusting(self, untrusted: bool | None, free_text: Sequence[str] | None) -> Self:
        """Return a copy in which the options that are given replace the tool's own."""
        changed = copy.copy(self)
        changed.untrusted = self.untrusted if untrusted is None else untrusted
        changed.free_text = self.free_text if free_text is None else self._parameters_named(free_text)
        return changed

    def _parameters_named(self, names: Sequence[str]) -> tuple[str, ...]:
        takes = self.parameters.get("properties", {})
        if unknown := [name for name in names if name not in takes]:
            raise BadTool(
                f"The free_text of tool {self.name!r} names {unknown[0]!r}. It takes: {', '.join(takes)}."
            )
        return tuple(names)

    def all_arguments(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments as an approval rule or an undo gets them: typed, with those left out."""
        return {**self._bound, **self.typed(args)}

    def _raise_if_invalid(self, errors: list[str]) -> None:
        if errors:
            raise BadArguments(f"Tool {self.name!r} was not called. {' '.join(errors)}")
