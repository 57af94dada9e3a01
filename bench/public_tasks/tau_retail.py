"""tau-bench retail (Yao et al., 2024): support tickets with conditions and side effects.

A run is right if it leaves every record as the gold actions do, and its answer holds the task's figures.
The benchmark has a model play the customer. Here the customer's whole request is the goal, so scores
cannot be compared with its leaderboard.
"""

import copy
import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import goalq
from bench.public_tasks.retail_shop import Refused, Shop
from bench.public_tasks.tasks import Task, ToolSpec, read_lines
from goalq.serialization.json_codec import as_text
from goalq_api.evaluation.results import Outcome

TICKET = (
    'Resolve this support ticket, and reply to the customer. In it, "you" is the customer. The customer '
    "cannot be asked anything, and has confirmed every action that the ticket asks for.\n\n"
)
_READS = ("find_", "get_", "list_", "calculate")
_TOOLS = [name for name, value in vars(Shop).items() if callable(value) and not name.startswith("_")]


def load(data: Path) -> list[Task]:
    folder = data / "tau_retail"
    database, policy = (folder / "db.json").read_bytes(), (folder / "policy.md").read_text(encoding="utf-8")
    return [_task(row, database, policy) for row in read_lines(folder / "tasks.jsonl")]


def _task(row: dict[str, Any], database: bytes, policy: str) -> Task:
    shop = Shop(database)
    return Task(
        id=row["id"],
        goal=TICKET + row["instruction"],
        tools=[_tool(shop, name) for name in _TOOLS],
        check=partial(_check, row, shop, database),
        gold_tools={action["tool"] for action in row["actions"]},
        instructions=policy,
        gold_plan=_gold_plan(row),
        chain=_gold_plan(row)["steps"][:-1],
    )


def _tool(shop: Shop, name: str) -> ToolSpec:
    method = getattr(shop, name)

    def function(**args: Any) -> Any:
        try:
            return copy.deepcopy(method(**args))
        except Refused as refusal:
            return {"error": str(refusal)}

    described = goalq.tool(method)
    options = {"effect": "read" if name.startswith(_READS) else "unsafe", "failed": _is_refusal}
    return ToolSpec(name, described.description, described.parameters, function, options=options)


def _is_refusal(result: Any) -> bool:
    return isinstance(result, dict) and "error" in result


def _gold_plan(row: dict[str, Any]) -> dict[str, Any]:
    """The gold actions in order, and a reply that states the gold figures. Some gold actions are refused."""
    steps = [{"tool": a["tool"], "args": a["args"], "optional": "refused" in a} for a in row["actions"]]
    steps.append({"tool": "reply", "args": {"text": f"Done. {' '.join(row['outputs'])}"}})
    return {
        "steps": [
            step | {"id": f"s{n}", "soft_depends_on": [f"s{n - 1}"] if n else []}
            for n, step in enumerate(steps)
        ]
    }


def _check(row: dict[str, Any], shop: Shop, database: bytes, outcome: Outcome) -> str | None:
    for table, records in json.loads(database).items():
        for record_id, wanted in (records | row["changed"].get(table, {})).items():
            found = shop.tables[table][record_id]
            if found != wanted and (fields := _differing_fields(found, wanted)):
                return f"wrong record: {table} {record_id}: {', '.join(fields)}"
    if outcome.status != "completed":
        return f"{outcome.status}: {outcome.error}"
    answer = as_text(outcome.answer).lower().replace(",", "")
    for output in row["outputs"]:
        # As a whole number: an order id that has "10" in it does not state the figure 10.
        zeros = "0*" if "." in output else ""
        if not re.search(rf"(?<!\d){re.escape(output.lower())}{zeros}(?!\d)", answer):
            return f"wrong answer: it lacks {output}"
    return None


def _differing_fields(found: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """Amounts are compared to the cent, since the data has sums such as 36.12999999999999."""
    found, wanted = json.loads(json.dumps([found, wanted]), parse_float=lambda text: round(float(text), 2))
    return [name for name in found | wanted if found.get(name) != wanted.get(name)]
