"""Tool calls for a model without them: each turn is one JSON action under a schema.

The transcript keeps the native form, and is turned into actions each time it is sent. So a
conversation can change modes, or models, halfway.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from goalq.model.calls import ChatMessage, ModelRequest, ToolSchema
from goalq.model.messages import mapping, text_of, with_instruction
from goalq.model.tool_calls.arguments import read_arguments, read_json
from goalq.model.tool_calls.from_text import calls_in_text, wire_call
from goalq.serialization.json_codec import as_text, dumps

# Without a thought before each action, a small model calculates with numbers that it has invented.
_INSTRUCTIONS = """\
Reply with one JSON object: {{"thought": "...", "action": NAME, "arguments": {{...}}}}. The actions are:
{catalogue}
Take one action at a time, and you will be shown its result. Look up each fact before you use it. \
When the task is done, reply with {finish}.

An example, with other actions:
Your task: How many times as high as Snowdon is Everest?
{{"thought": "I need the height of Everest.", "action": "height", "arguments": {{"peak": "Everest"}}}}
Result of height: 8849
{{"thought": "Everest is 8849 m high. I need Snowdon too.", "action": "height", \
"arguments": {{"peak": "Snowdon"}}}}
Result of height: 1085
{{"thought": "Snowdon is 1085 m high. I divide.", "action": "ratio", "arguments": {{"x": 8849, "y": 1085}}}}
Result of ratio: 8.16
{{"thought": "Everest is 8.16 times as high. That is the answer.", "action": "{finish}", \
"arguments": {{"answer": "8.16"}}}}"""
# Unless it is reminded of the finishing action, it goes on calling tools.
_NEXT = "\nIf that is what the task asks for, reply with {finish}."
# A small model that is about to write a number, and is forced into a string, writes noise.
_FREE_ANSWER = {"type": ["string", "number"]}
_ACTION_START = re.compile(
    r"""\{\s*(?:"thought"\s*:\s*"(?:[^"\\]|\\.)*"\s*,\s*)?["']action["']\s*:\s*["']?([\w.-]*)"""
)


def rewrite(request: ModelRequest) -> ModelRequest:
    """The same request without tools, whose reply `read` understands."""
    finish = _finish_name(request.tools)
    messages = list(_history(request.messages, finish if request.tools else None))
    if not request.tools:
        return replace(request, messages=messages)
    answer = _rebased(request.schema or _FREE_ANSWER, "#/properties/answer")
    parameters = {"type": "object", "properties": {"answer": answer}, "required": ["answer"]}
    actions = [*request.tools, ToolSchema(finish, "Finish the task with its result.", parameters)]
    instructions = _INSTRUCTIONS.format(catalogue="\n".join(map(_signature, actions)), finish=finish)
    schema = {"type": "object", "anyOf": [_shape(action, index) for index, action in enumerate(actions)]}
    return replace(request, messages=with_instruction(messages, instructions), tools=(), schema=schema)


def read(content: str, tools: Sequence[ToolSchema]) -> tuple[str, list[dict[str, Any]]]:
    """The result, or the thought and the call. An endpoint without schemas may wrap them in prose."""
    start = _ACTION_START.search(content)
    action = _action(content, start.start() if start else 0)
    finish = _finish_name(tools)
    if "action" not in action:
        if start is None:
            return calls_in_text(content, tools)
        return "", [] if start[1] in ("", finish) else [wire_call(start[1], content[start.start() :])]
    arguments = action.get("arguments", {k: v for k, v in action.items() if k not in ("action", "thought")})
    if action["action"] == finish:
        answer = arguments.get("answer", arguments or "") if isinstance(arguments, dict) else arguments
        with suppress(ValueError):
            return as_text(answer).strip(), []
        return "", []
    if "arguments" in action or any(tool.name == action["action"] for tool in tools):
        return text_of(action.get("thought")), [wire_call(action["action"], arguments)]
    return content, []  # A result of the task's own that happens to have a field called `action`.


def _action(content: str, start: int) -> dict[str, Any]:
    with suppress(ValueError):
        return mapping(read_json(content))
    with suppress(ValueError, RecursionError):
        return mapping(json.JSONDecoder(strict=False).raw_decode(content, start)[0])
    return {}


def _finish_name(tools: Sequence[ToolSchema]) -> str:
    name = "final_answer"
    while any(tool.name == name for tool in tools):
        name += "_"
    return name


def _history(messages: list[ChatMessage], finish: str | None) -> Iterator[ChatMessage]:
    """Each call is followed by its result, as if the model had made them one at a time."""
    calls: dict[str, dict[str, Any]] = {}
    for message in messages:
        content = text_of(message.get("content"))
        if message.get("tool_calls"):
            calls |= {call["id"]: call["function"] | {"thought": content} for call in message["tool_calls"]}
        elif message["role"] == "tool":
            function = calls.get(message.get("tool_call_id", ""), {"name": "the tool"})
            yield _turn(
                function["name"], read_arguments(function.get("arguments"))[0], function.get("thought")
            )
            reminder = _NEXT.format(finish=finish) if finish else ""
            yield {"role": "user", "content": f"Result of {function['name']}: {content}{reminder}"}
        elif message["role"] == "assistant" and finish and content:
            yield _turn(finish, {"answer": content})
        else:
            yield message


def _turn(name: str, arguments: dict[str, Any], thought: str | None = None) -> ChatMessage:
    action = ({"thought": thought} if thought else {}) | {"action": name, "arguments": arguments}
    return {"role": "assistant", "content": json.dumps(action, ensure_ascii=False)}


def _signature(action: ToolSchema) -> str:
    """A signature is shorter than a schema, and small models follow it better."""
    required = action.parameters.get("required", ())
    shapes = mapping(action.parameters.get("properties"))
    parameters = (
        f"{name}{'' if name in required else '?'}: {_type(shape)}" for name, shape in shapes.items()
    )
    definitions = f" Types: {dumps(action.parameters['$defs'])}" if "$defs" in action.parameters else ""
    return f"- {action.name}({', '.join(parameters)}): {action.description}{definitions}"


def _type(shape: Any) -> str:
    shown = {key: value for key, value in mapping(shape).items() if key not in ("title", "description")}
    text = as_text(shown["type"]) if shown.keys() == {"type"} else dumps(shown)
    return f"{text} ({shape['description']})" if mapping(shape).get("description") else text


def _shape(action: ToolSchema, index: int) -> dict[str, Any]:
    arguments = _rebased(action.parameters, f"#/anyOf/{index}/properties/arguments")
    fields = {
        "thought": {"type": "string"},
        "action": {"enum": [action.name]},
        "arguments": {"type": "object"} | arguments,
    }
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _rebased(schema: Any, base: str) -> Any:
    """A schema whose references still resolve once it is placed at `base` in another."""
    if isinstance(schema, list):
        return [_rebased(item, base) for item in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {key: _rebased(value, base) for key, value in schema.items() if key not in ("$schema", "$id")}
    if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
        moved["$ref"] = base + reference[1:]
    return moved
