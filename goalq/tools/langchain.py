"""LangChain tools as goalq tools. LangChain is never imported: whoever has such a tool has loaded it."""

import dis
import functools
import inspect
import re
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from goalq.tools.arguments.signature import result_schema
from goalq.tools.base import ToolOptions
from goalq.tools.compact_schema import Schema
from goalq.tools.context import current_call
from goalq.tools.errors import BadTool
from goalq.tools.schema_tool import SchemaTool

_returned: ContextVar[list[Any]] = ContextVar("returned")


def is_langchain_tool(value: object) -> bool:
    """Whether the value is a LangChain `BaseTool`. Unlike isinstance, this wakes no lazy object."""
    module = sys.modules.get("langchain_core.tools.base")
    return module is not None and issubclass(type(value), module.BaseTool)


def name_of(source: Any) -> str:
    """Return the tool's name as model endpoints take it: older tools have names such as "Web Search"."""
    return re.sub(r"[ .]+", "_", source.name)


class LangChainTool(SchemaTool):
    """A LangChain tool, called as an agent calls it: a whole tool call goes to its `invoke` or `ainvoke`.

    The message that comes back says whether the call failed, but holds the result only as text. So the call
    goes through a copy of the tool that notes what the original returns, and later steps get that value.
    """

    def __init__(self, source: Any, name: str, description: str | None, options: ToolOptions) -> None:
        self.source, self._copy = source, source.model_copy()
        only_async = _is_only_async(source)
        method = source._arun if only_async else source._run
        function = getattr(source, "func", None) or getattr(source, "coroutine", None) or method
        self.__module__ = getattr(function, "__module__", __name__)
        vars(self._copy)["_run"] = method  # With no `args_schema`, LangChain takes the parameters from it.
        parameters = _parameters(self._copy)
        _refuse_injection(self._copy, function, parameters)
        vars(self._copy)["_arun" if only_async else "_run"] = _noting(method, awaited=only_async)
        # With an artifact, the annotation describes the pair, and the result is its first half.
        self._has_artifact = source.response_format != "content"
        super().__init__(
            name,
            source.description if description is None else description,
            parameters,
            self._ainvoke if only_async else self._invoke,
            None if self._has_artifact else result_schema(function),
            options,
        )

    def _invoke(self, /, **arguments: Any) -> Any:
        return self._result(self._copy.invoke(self._begin(arguments)))

    async def _ainvoke(self, /, **arguments: Any) -> Any:
        return self._result(await self._copy.ainvoke(self._begin(arguments)))

    def _begin(self, arguments: dict[str, Any]) -> dict[str, Any]:
        _returned.set([])
        call_id = current_call().idempotency_key
        return {"type": "tool_call", "name": self.source.name, "id": call_id, "args": arguments}

    def _result(self, output: Any) -> Any:
        messages = _messages(output)
        for message in messages:
            if message.status == "error":
                raise sys.modules["langchain_core.tools.base"].ToolException(message.text)
        for value in _returned.get():
            value = value[0] if self._has_artifact else value
            if not isinstance(value, str) and not _messages(value):
                return value
        contents = [message.content for message in messages]
        return contents[0] if len(contents) == 1 else contents or output


def _messages(output: Any) -> list[Any]:
    """The `ToolMessage`s of an output: itself, those in a list, or those in a LangGraph `Command`."""
    module = sys.modules["langchain_core.messages.tool"]
    if isinstance(output, module.ToolMessage):
        return [output]
    if isinstance(output, module.ToolOutputMixin) and isinstance(getattr(output, "update", None), dict):
        output = output.update.get("messages")
    items = output if isinstance(output, list) else ()
    return [each for item in items if isinstance(item, module.ToolOutputMixin) for each in _messages(item)]


def _noting(method: Callable[..., Any], *, awaited: bool) -> Callable[..., Any]:
    def note(value: Any) -> Any:
        _returned.get().append(value)
        return value

    async def arun(*args: Any, **kwargs: Any) -> Any:
        return note(await method(*args, **kwargs))

    return functools.wraps(method)(arun if awaited else lambda *args, **kwargs: note(method(*args, **kwargs)))


def _is_only_async(source: Any) -> bool:
    """A subclass must define `_run`, so an async one has a `_run` that only raises, or does nothing."""
    if hasattr(source, "coroutine") and hasattr(source, "func"):
        return not source.func
    if type(source)._arun is sys.modules["langchain_core.tools.base"].BaseTool._arun:
        return False
    run = inspect.unwrap(source._run)
    steps = [step for step in dis.get_instructions(run) if step.opname not in ("RESUME", "NOP")]
    returns = any(step.opname.startswith("RETURN") for step in steps)
    return not returns or all(step.argval is None for step in steps)


def _parameters(source: Any) -> Schema:
    if source.args_schema is None and list(source.args) == ["tool_input"]:
        return {"type": "object", "properties": source.args, "required": ["tool_input"]}
    model = source.tool_call_schema
    schema = (
        model if isinstance(model, dict) else (getattr(model, "model_json_schema", None) or model.schema)()
    )
    schema = {key: value for key, value in schema.items() if key != "description"}
    # LangChain lists a `_run`'s RunnableConfig as a parameter, and then passes its own.
    for name, shape in schema.get("properties", {}).items():
        if shape == {"$ref": "#/$defs/RunnableConfig"}:
            schema["properties"] = {k: v for k, v in schema["properties"].items() if k != name}
            schema["required"] = [k for k in schema.get("required", ()) if k != name]
    return schema


def _refuse_injection(source: Any, function: Callable[..., Any], parameters: Schema) -> None:
    """Raise BadTool if the tool requires an argument that its agent must inject, other than a call's id."""
    call_id, shown = (
        sys.modules["langchain_core.tools.base"].InjectedToolCallId,
        parameters.get("properties", {}),
    )
    fields = getattr(source.args_schema, "model_fields", {})
    needed = [
        name
        for name, field in fields.items()
        if field.is_required()
        and not {name, field.alias} & shown.keys()
        and not any(note is call_id or isinstance(note, call_id) for note in field.metadata)
    ]
    # A function can also ask for one that its `args_schema` does not list.
    for name in sorted(source._injected_args_keys - {"tool_call_id", *fields}) if fields else ():
        parameter = inspect.signature(function).parameters.get(name)
        if parameter and parameter.default is parameter.empty:
            needed.append(name)
    if needed:
        raise BadTool(
            f"The LangChain tool {source.name!r} needs its agent to inject {needed[0]!r}. "
            "Call it from a function under @goalq.tool that supplies the value."
        )
