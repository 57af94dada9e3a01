"""LangChain tools as goalq tools. LangChain is never imported: whoever has such a tool has loaded it."""

import re
import sys
from typing import Any

from goalq.tools.arguments.signature import result_schema
from goalq.tools.base import ToolOptions
from goalq.tools.compact_schema import Schema
from goalq.tools.context import current_call
from goalq.tools.errors import BadTool
from goalq.tools.schema_tool import SchemaTool


def is_langchain_tool(value: object) -> bool:
    """Whether the value is a LangChain `BaseTool`. Unlike isinstance, this wakes no lazy object."""
    module = sys.modules.get("langchain_core.tools.base")
    return module is not None and issubclass(type(value), module.BaseTool)


def name_of(source: Any) -> str:
    """Return the tool's name as model endpoints take it: older tools have names such as "Web Search"."""
    return re.sub(r"[ .]+", "_", source.name)


class LangChainTool(SchemaTool):
    """A LangChain tool, called through its own `invoke`, so that its validation and callbacks still run."""

    def __init__(self, source: Any, name: str, description: str | None, options: ToolOptions) -> None:
        self.source = source
        function = getattr(source, "func", None) or getattr(source, "coroutine", None) or source._run
        self.__module__ = getattr(function, "__module__", __name__)
        parameters = _parameters(source)
        self._takes_call_id = _takes_call_id(source, parameters)
        only_async = getattr(source, "coroutine", None) and not source.func
        # With an artifact, the annotation describes the pair, and the result is its first half.
        described = source.response_format == "content" and not self._takes_call_id
        super().__init__(
            name,
            source.description if description is None else description,
            parameters,
            self._ainvoke if only_async else self._invoke,
            result_schema(function) if described else None,
            options,
        )

    def _invoke(self, /, **arguments: Any) -> Any:
        return self._content(self.source.invoke(self._input(arguments)))

    async def _ainvoke(self, /, **arguments: Any) -> Any:
        return self._content(await self.source.ainvoke(self._input(arguments)))

    def _input(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Bare arguments get the result as it is. A whole call gets it as text, so few tools get one."""
        if not self._takes_call_id:
            return arguments
        return {
            "type": "tool_call",
            "name": self.name,
            "id": current_call().idempotency_key,
            "args": arguments,
        }

    def _content(self, output: Any) -> Any:
        is_message = isinstance(output, sys.modules["langchain_core.messages.tool"].ToolMessage)
        return output.content if is_message else output


def _parameters(source: Any) -> Schema:
    if source.args_schema is None and list(source.args) == ["tool_input"]:
        return {"type": "object", "properties": source.args, "required": ["tool_input"]}
    model = source.tool_call_schema
    schema = (
        model if isinstance(model, dict) else (getattr(model, "model_json_schema", None) or model.schema)()
    )
    return {key: value for key, value in schema.items() if key != "description"}


def _takes_call_id(source: Any, parameters: Schema) -> bool:
    """Whether the tool has an `InjectedToolCallId`. Raises BadTool if it needs anything else injected."""
    call_id, found = sys.modules["langchain_core.tools.base"].InjectedToolCallId, False
    for name, field in getattr(source.args_schema, "model_fields", {}).items():
        if any(note is call_id or isinstance(note, call_id) for note in field.metadata):
            found = True
        elif field.is_required() and not {name, field.alias} & parameters.get("properties", {}).keys():
            raise BadTool(
                f"The LangChain tool {source.name!r} needs its agent to inject {name!r}. "
                "Call it from a function under @goalq.tool that supplies the value."
            )
    return found
