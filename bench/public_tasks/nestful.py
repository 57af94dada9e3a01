"""NESTFUL (Basu et al., 2025): goals in which a field of one result is an argument of a later call.

A run is right if it makes every gold call, with the values that the chain passes on. It may make others.
The data's tools have no code, so each is a stub whose results are hashes of its name and arguments.
"""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from bench.public_tasks.arguments import Comparison, Passed
from bench.public_tasks.matching import first_miss
from bench.public_tasks.tasks import Task, ToolSpec, digest, read_lines
from goalq_api.evaluation.results import Outcome, ToolCall

TOOLS_PER_TASK = 5

_REFERENCE = re.compile(r"\$(var\d+)([^$]*)\$")
_COMMON_VERBS = {"get", "calculate", "search", "find", "create", "generate", "analyze"}


def load(data: Path) -> list[Task]:
    specs = {spec["name"]: spec for spec in read_lines(data / "nestful_glaive_tools.jsonl")}
    return [_task(row, specs) for row in read_lines(data / "nestful_glaive.jsonl")]


def _task(row: dict[str, Any], specs: dict[str, dict[str, Any]]) -> Task:
    numeric = _fields_used_as_numbers(row["calls"], specs)
    tools = [_tool(specs[name], numeric) for name in _tool_names(row, specs)]
    check = partial(_check, row, {tool.name: tool.parameters for tool in tools})
    names = {call["name"] for call in row["calls"]}
    return Task(row["id"], row["goal"], tools, check, names, chain=_chain(row["calls"]))


def _chain(calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A label that the data gives twice names the later call from then on."""
    steps, ids = [], {}
    for number, call in enumerate(calls, 1):
        args = _REFERENCE.sub(lambda m: f"${{{ids.get(m[1], m[1])}{m[2]}}}", json.dumps(call["arguments"]))
        steps.append({"id": f"s{number}", "tool": call["name"], "args": json.loads(args)})
        ids[call.get("label")] = f"s{number}"
    return steps


def _tool_names(row: dict[str, Any], specs: dict[str, Any]) -> list[str]:
    """The gold tools and some distractors, in hash order. No distractor is named like a gold tool,
    because the data has twins, such as `get_translation` and `translate_text`, and either would be right.
    """
    gold = {call["name"] for call in row["calls"]}
    taken = {stem for name in gold for stem in _stems(name)}
    ordered = sorted(specs, key=lambda name: digest(row["id"], name))
    others = [name for name in ordered if name not in gold and not taken & _stems(name)]
    chosen = gold | set(others[: max(0, TOOLS_PER_TASK - len(gold))])
    return sorted(chosen, key=lambda name: digest(name, row["id"]))


def _stems(name: str) -> set[str]:
    return {word[:4] for word in name.lower().split("_") if word not in _COMMON_VERBS}


def _parameters(spec: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return spec.get("query_parameters", spec.get("parameters"))


def _tool(spec: dict[str, Any], numeric: set[str]) -> ToolSpec:
    inputs = _parameters(spec)
    parameters = {
        "type": "object",
        "properties": {name: {k: v for k, v in p.items() if k != "required"} for name, p in inputs.items()},
        "required": [name for name, p in inputs.items() if p["required"]],
    }
    fields = {
        name: field | {"type": "string"} if field["type"] == "file" else field
        for name, field in spec["output_parameters"].items()
    }
    output = {"type": "object", "properties": fields, "required": list(fields)}

    def stub(**args: Any) -> Any:
        # 5 and 5.0 are the same argument.
        plain = json.loads(json.dumps(args), parse_int=float)
        return _value(output, "", digest(spec["name"], json.dumps(plain, sort_keys=True)), numeric)

    return ToolSpec(spec["name"], spec["description"], parameters, stub, output)


def _value(schema: dict[str, Any], name: str, seed: str, numeric: set[str]) -> Any:
    """A value of the schema's type. Numbers are whole, since gold chains pass prices on as integers."""
    number = 101 + int(seed, 16) % 899
    match schema.get("type"):
        case "object":
            fields = schema.get("properties") or {"value": {}}
            return {key: _value(inner, key, digest(seed, key), numeric) for key, inner in fields.items()}
        case "array":
            return [_value(schema.get("items", {}), name, digest(seed, n), numeric) for n in range(2)]
        case "number" | "integer":
            return number
        case "boolean":
            return True
    return str(number) if name in numeric else f"{'ok' if name.endswith('status') else name}-{seed[:5]}"


def _fields_used_as_numbers(calls: list[dict[str, Any]], specs: dict[str, Any]) -> set[str]:
    """Result fields that the gold chain passes to a numeric parameter. As text, these are all digits."""
    return {
        path.rpartition(".")[2]
        for call in calls
        for name, value in call["arguments"].items()
        if _parameters(specs[call["name"]]).get(name, {}).get("type") in ("number", "integer")
        for _, path in _REFERENCE.findall(str(value))
    }


def _check(row: dict[str, Any], schemas: dict[str, Any], outcome: Outcome) -> str | None:
    comparison = Comparison(row["goal"], allow_extra=True)

    def differ(gold: dict[str, Any], call: ToolCall, paired: list[ToolCall]) -> list[str]:
        results = {g.get("label"): made.result for g, made in zip(row["calls"], paired, strict=False)}
        return list(
            comparison.differences(_resolved(gold["arguments"], results), call.args, schemas[call.tool])
        )

    return first_miss(row["calls"], outcome.calls, differ)


def _resolved(gold: Any, results: dict[str, Any]) -> Any:
    if isinstance(gold, dict):
        return {name: _resolved(value, results) for name, value in gold.items()}
    if isinstance(gold, list):
        return [_resolved(value, results) for value in gold]
    if references := _REFERENCE.findall(str(gold)):
        return Passed([_field(results.get(label), path) for label, path in references])
    return gold


def _field(value: Any, path: str) -> Any:
    """Follow a path as far as the stub's result has it."""
    for key in re.findall(r"\w+", path):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key in ("0", "1"):
            value = value[int(key)]
    return value
