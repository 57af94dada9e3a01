"""JSON schemas for a planner's and a replanner's reply, narrowed by the goal's tools and agents."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from goalq.serialization.json_codec import dumps
from goalq.tools.toolbox import Toolbox
from goalq_planner.prompting.plain_schema import plain

Schema = dict[str, Any]

LARGEST = 6_000
"""Past this many characters the schema leaves steps to the checks: providers bill it as prompt."""

LARGEST_GRAMMAR = 32_768
"""Ollama cuts off the grammar that it makes from a schema at this many characters, and then crashes."""

_TEXT: Schema = {"type": "string"}
_TEXTS: Schema = {"type": "array", "items": _TEXT}
_IDS: Schema = {"$ref": "#/$defs/ids"}
_REFERENCE: Schema = {"$ref": "#/$defs/result"}
# Character classes, since grammar compilers disagree about escapes.
_DEFINITIONS = {
    "result": {"type": "string", "pattern": '^[$][{][^{}"]+[}]$'},
    "ids": _TEXTS,
}


def plan_schema(toolbox: Toolbox, *, all_shown: bool = True) -> Schema:
    """Return the schema of a plan. A planner that was shown every tool must list each task's `tools`."""
    steps = {
        "type": "array",
        "items": _step(toolbox, offers_code(toolbox), lists_tools=all_shown),
        "minItems": 1,
    }
    # `asks` comes first: a model that has listed all that the goal asks for seldom leaves a part out.
    asks = {"type": "object", "additionalProperties": _TEXT}
    return _reply({"asks": asks, "needs": _TEXT, "cannot": _TEXT, "steps": steps})


def correction_schema(schema: Schema, ids: Sequence[str] | None = None) -> Schema:
    """Turn a plan's or a patch's schema into that of a correction of it.

    `ids` are all that its steps may have, which keeps a model from copying its other steps.
    """
    schema = deepcopy(schema)
    for fields in step_fields(schema) if ids else ():
        fields["id"] = {"type": "string", "enum": ids}
    step = schema["properties"]["steps"]["items"]
    steps = {"type": "array", "items": step} | ({"maxItems": len(ids)} if ids else {})
    return within_grammar_limit(schema | _closed({"needs": _TEXT, "steps": steps, "remove": _TEXTS}, []))


def patch_schema(toolbox: Toolbox, *, with_code: bool = False) -> Schema:
    """Return the schema of a replanner's reply: steps to write, ids to remove, or a reason to give up."""
    steps = {"type": "array", "items": _step(toolbox, with_code)}
    return _reply({"steps": steps, "remove": _TEXTS, "give_up": _TEXT})


def step_fields(schema: Schema) -> list[Schema]:
    """Return the fields of each kind of step in a reply's schema. One that allows any step has no kinds."""
    step = schema["properties"]["steps"]["items"]
    return [kind["properties"] for kind in step.get("anyOf", [step]) if "properties" in kind]


def within_grammar_limit(schema: Schema) -> Schema:
    """Return a reply's schema, or only its outline if its grammar would be too large."""
    if _grammar_size(schema) <= LARGEST_GRAMMAR:
        return schema
    steps = schema["properties"]["steps"] | {"items": {"type": "object"}}
    return _closed(schema["properties"] | {"steps": steps}, [])


def _grammar_size(schema: Schema, path: int = 0, mentions: int = 1) -> int:
    """Estimate the length of llama.cpp's grammar, erring high. Each rule is named by its path."""
    required = schema.get("required", ())
    fields = [
        (name, part, 4 if name in required else 8) for name, part in schema.get("properties", {}).items()
    ]
    others = [("item", schema.get("items"), 3), ("additional", schema.get("additionalProperties"), 8)]
    parts = [*fields, *others, *(("00", option, 2) for option in schema.get("anyOf", ()))]
    own = mentions * (path + 14) + sum(len(dumps(value)) + 8 for value in schema.get("enum", ()))
    return own + sum(
        _grammar_size(part, path + len(name) + 1, times)
        for name, part, times in parts
        if isinstance(part, dict)
    )


def offers_code(toolbox: Toolbox) -> bool:
    """Whether a planner is told of `code` steps. With no `read` tool they seldom earn their tokens."""
    return any(tool.effect == "read" for tool in toolbox.tools.values())


def _reply(fields: Schema) -> Schema:
    schema = _closed(fields, [])
    return within_grammar_limit(schema | {"$defs": _DEFINITIONS} if step_fields(schema) else schema)


def _step(toolbox: Toolbox, with_code: bool, *, lists_tools: bool = False) -> Schema:
    names = sorted(toolbox.tools)
    calls = [_tool_step(name, _arguments(toolbox.tools[name].parameters)) for name in names]
    if len(dumps(calls)) > LARGEST:
        return {"type": "object"}
    tools = {"type": "array", "items": {"type": "string", "enum": names}} if names else _IDS
    agent = {"agent": {"type": "string", "enum": sorted(toolbox.agents)}} if toolbox.agents else {}
    fields = {"id": _TEXT, "task": _TEXT, "tools": tools, "depends_on": _IDS, **agent}
    required = ["id", "task", *["tools"] * lists_tools, "depends_on"]
    task = _closed({**fields, "optional": {"type": "boolean"}}, required)
    code = {"id": _TEXT, "code": _TEXT, "tools": _IDS, "args": {"type": "object"}, "depends_on": _IDS}
    kinds = [*calls, task, *[_closed(code, ["id", "code"])] * with_code]
    return {"anyOf": kinds} if len(kinds) > 1 else task


def _tool_step(name: str, args: Schema) -> Schema:
    tool = {"type": "string", "enum": [name]}
    fields = {"id": _TEXT, "tool": tool, "args": args, "depends_on": _IDS, "optional": {"type": "boolean"}}
    return _closed(fields, ["id", "tool", "args"])


def _arguments(parameters: Schema) -> Schema:
    simple = plain(parameters)
    if "properties" in simple:
        return _with_references(simple)
    takes_none = parameters.get("properties") == {} and not parameters.get("additionalProperties")
    return _closed({}, []) if takes_none else {"type": "object"}


def _value(schema: Schema) -> Schema:
    """Widen a schema to accept a reference to a result in place of the value."""
    options = [_with_references(option) for option in _options(schema)]
    if {} in options:
        return {}
    if _TEXT not in options:
        options.append(_REFERENCE)
    return {"anyOf": options} if len(options) > 1 else options[0]


def _options(schema: Schema) -> list[Schema]:
    return (
        [leaf for option in schema["anyOf"] for leaf in _options(option)] if "anyOf" in schema else [schema]
    )


def _with_references(schema: Schema) -> Schema:
    bare = {key: value for key, value in schema.items() if key not in ("description", "format")}
    if "properties" in bare:
        bare["properties"] = {name: _value(field) for name, field in bare["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(bare.get(key), dict):
            bare[key] = _value(bare[key])
    return bare


def _closed(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
