"""ACEBench (Chen et al., 2025): Chinese goals that need several independent calls.

A run is right if it makes the gold calls and no others. Each tool is a stub that confirms the call.
"""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from bench.public_tasks.arguments import Comparison
from bench.public_tasks.matching import first_miss
from bench.public_tasks.tasks import Task, ToolSpec, digest, read_lines
from goalq_api.evaluation.results import Outcome, ToolCall


def load(data: Path) -> list[Task]:
    return [_task(row) for row in read_lines(data / "acebench_zh_parallel.jsonl")]


def _task(row: dict[str, Any]) -> Task:
    goal = goal_of(row)
    schemas = {tool["name"]: tool["parameters"] for tool in row["tools"]}
    gold = [
        {"name": name if name in schemas else re.sub(r"_\d+$", "", name), "arguments": args}
        for name, args in row["calls"].items()
    ]
    check, names = partial(_check, goal, gold, schemas), {call["name"] for call in gold}
    chain = [{"id": f"s{n}", "tool": call["name"], "args": call["arguments"]} for n, call in enumerate(gold)]
    return Task(row["id"], goal, tools_of(row), check, names, chain=chain)


def goal_of(row: dict[str, Any]) -> str:
    return "\n".join(filter(None, [row["time"], row["goal"]]))


def tools_of(row: dict[str, Any]) -> list[ToolSpec]:
    """The row's tools. One has the type `float`, which JSON Schema calls `number`."""
    tools = json.loads(json.dumps(row["tools"]).replace('"type": "float"', '"type": "number"'))
    return [ToolSpec(t["name"], t["description"], t["parameters"], _confirm) for t in tools]


def _confirm(**args: Any) -> dict[str, str]:
    return {"status": "success", "result_id": digest(json.dumps(args, sort_keys=True))[:5]}


def _check(goal: str, gold: list[dict[str, Any]], schemas: dict[str, Any], outcome: Outcome) -> str | None:
    comparison = Comparison(goal, allow_extra=False)

    def differ(wanted: dict[str, Any], call: ToolCall, _: list[ToolCall]) -> list[str]:
        return list(comparison.differences(wanted["arguments"], call.args, schemas[call.tool]))

    miss = first_miss(gold, outcome.calls, differ)
    if miss is None and len(outcome.calls) > len(gold):
        return f"extra call: {len(outcome.calls)} calls, not {len(gold)}"
    return miss
