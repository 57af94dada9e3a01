"""Lists the tools and agents for a planner: one line each, in a fixed order."""

from typing import Any

from goalq.serialization.json_codec import dumps
from goalq.tools.base import Tool
from goalq.tools.toolbox import Toolbox
from goalq_planner.prompting.plain_schema import plain
from goalq_planner.prompting.sections import instructions, section
from goalq_planner.prompting.tool_instructions import tool_instructions
from goalq_planner.prompting.truncate import label, listing

_LONGEST_RESULT = 600
_MARKS = {"read": "", "idempotent": " [side effect, safe to repeat]", "unsafe": " [side effect]"}


def tool_list(toolbox: Toolbox, max_chars: int, total: int = 0) -> str:
    """Describe the tools and agents. `total` counts the goal's tools, of which these may be only some."""
    tools = f"Tools:\n{_tools(toolbox, max_chars)}" if toolbox.tools else "There are no tools."
    if total > len(toolbox.tools):
        tools += f"\n{total - len(toolbox.tools):,} {instructions('more_tools')}"
    agents = [_agent(toolbox, name) for name in sorted(toolbox.agents)]
    return "\n\n".join(
        filter(
            None,
            [
                tools,
                tool_instructions(toolbox.tools.values(), max_chars // 2),
                section(
                    'Agents (a task step may name one in "agent")', listing(agents, max_chars // 4, "agents")
                ),
            ],
        )
    )


def _tools(toolbox: Toolbox, max_chars: int) -> str:
    """List the tools, shortening their descriptions before leaving any out."""
    names = sorted(toolbox.tools)
    for prose in (1_000, 200, 60, 0):
        lines = [tool_line(toolbox.tools[name], prose) for name in names]
        if sum(len(line) + 1 for line in lines) <= max_chars:
            return "\n".join(lines)
    return "(Names only: reach these through task steps.) " + listing(
        names, max_chars, "tools", separator=", "
    )


def tool_line(tool: Tool, prose: int = 1_000) -> str:
    """Describe a tool in one line, with at most `prose` characters of its description."""
    signature = _fields(plain(tool.parameters), prose // 5)
    description = f": {label(tool.description, prose)}" if prose and tool.description else ""
    return f"- {tool.name}({signature}){_MARKS[tool.effect]}{description}{_returns(tool.output_schema)}"


def _returns(output_schema: dict[str, Any] | None) -> str:
    """Describe a tool's result, unless it has no declared shape."""
    shown = _type(plain(output_schema or {}), 0)
    return "" if shown in ("any", "object") else f" Returns {label(shown, _LONGEST_RESULT)}"


def _agent(toolbox: Toolbox, name: str) -> str:
    agent = toolbox.agents[name]
    tools = "" if agent.tools is None else f" (tools: {', '.join(agent.tools) or 'none'})"
    return f"- {name}: {label(agent.description, 400)}{tools}"


def _fields(schema: dict[str, Any], prose: int) -> str:
    fields = []
    for name, field in schema.get("properties", {}).items():
        optional = "" if name in schema.get("required", ()) else "?"
        note = f" ({label(field['description'], prose)})" if prose >= 40 and "description" in field else ""
        fields.append(f"{name}{optional}: {_type(field, prose)}{note}")
    return ", ".join(fields)


def _type(schema: dict[str, Any], prose: int) -> str:
    if "enum" in schema:
        return label("|".join(dumps(choice) for choice in schema["enum"]), 400)
    if "anyOf" in schema:
        return "|".join(_type(option, prose) for option in schema["anyOf"])
    if "items" in schema:
        return f"[{_type(schema['items'], prose)}]"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"{{[any key]: {_type(values, prose)}}}"
    if "properties" in schema:
        return f"{{{_fields(schema, prose)}}}"
    return str(schema.get("format") or schema.get("type", "any"))
