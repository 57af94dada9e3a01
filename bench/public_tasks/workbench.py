"""WorkBench (Styles et al., 2024): office goals over a calendar, mail, analytics, tasks and customers.

A run is right if it leaves the tables as the gold calls do, row by row and in order. A tool is described as
the benchmark describes it, except that a schema of its result stands for the examples. A call that the office
refuses is an error.
"""

import json
from functools import cache, partial
from pathlib import Path
from typing import Any

import goalq
from bench.public_tasks.office import FILES, NO_EMAILS, NO_EVENTS, NOW, Office, Refused, Row, read_rows
from bench.public_tasks.tasks import Task, ToolSpec, read_lines
from goalq_api.evaluation.results import Outcome

INSTRUCTIONS = f"Today is Thursday, {NOW}. Meetings may not start before 9am or end after 6pm."
_EXACT = ("status", "list_name", "board")
_TEXT = {"type": "string"}


def load(data: Path) -> list[Task]:
    folder = (data / "workbench").resolve()
    return [_task(row, folder) for row in read_lines(folder / "tasks.jsonl")]


def _task(row: dict[str, Any], folder: Path) -> Task:
    office, calls = Office(folder), [(_name(call), call["arguments"]) for call in row["calls"]]
    steps = [*calls, ("reply", {"text": "Done."})]
    return Task(
        id=row["id"],
        goal=row["goal"],
        tools=[ToolSpec(function=partial(_use, office, tool["name"]), **tool) for tool in _tools(folder)],
        check=partial(_check, office, folder, calls),
        gold_tools={name for name, _ in calls},
        instructions=INSTRUCTIONS,
        gold_plan={
            "steps": [
                {"id": f"s{n}", "tool": name, "args": args, "depends_on": [f"s{n - 1}"] if n else []}
                for n, (name, args) in enumerate(steps)
            ]
        },
        template=str(row["template"]),
    )


def _name(named: dict[str, Any]) -> str:
    """Endpoints refuse the dot of `calendar.search_events`, and the second parts are unique."""
    return named["name"].rpartition(".")[2]


def _use(office: Office, tool: str, /, **args: Any) -> Any:
    try:
        return getattr(office, tool)(**args)
    except Refused as refusal:
        raise goalq.NothingHappened(str(refusal)) from None


@cache
def _tools(folder: Path) -> list[dict[str, Any]]:
    def rows(file: str) -> dict[str, Any]:
        columns = list(read_rows(folder, file)[0])
        fields = {name: {"type": "boolean"} if name == "user_engaged" else _TEXT for name in columns}
        return {"type": "array", "items": {"type": "object", "properties": fields, "required": columns}}

    by_day = {
        "type": "object",
        "propertyNames": {"format": "date"},
        "additionalProperties": {"type": "number"},
    }
    daily = (
        "total_visits_count",
        "engaged_users_count",
        "traffic_source_count",
        "get_average_session_duration",
    )
    results = dict.fromkeys(daily, by_day) | {
        "find_email_address": {"type": "array", "items": _TEXT},
        "get_visitor_information_by_id": rows("analytics_data"),
        "search_events": {"anyOf": [rows(FILES["event"]), {"const": NO_EVENTS}]},
        "search_emails": {"anyOf": [rows(FILES["email"]), {"const": NO_EMAILS}]},
        "search_tasks": rows(FILES["task"]),
        "search_customers": rows(FILES["customer"]),
    }
    return [
        {
            "name": _name(tool),
            # The benchmark states a search's cap, if at all, beside its result.
            "description": " ".join([tool["description"], *tool["returns"].split(". ")[1:]]),
            "parameters": tool["parameters"],
            "output_schema": results.get(_name(tool)),
            "options": {"effect": "unsafe" if tool["writes"] else "read"},
        }
        for tool in json.loads((folder / "tools.json").read_bytes())
    ]


def _check(office: Office, folder: Path, calls: list[tuple[str, Row]], outcome: Outcome) -> str | None:
    gold, fresh = Office(folder), Office(folder)
    for name, args in calls:
        getattr(gold, name)(**args)
    differing = {
        noun: (found, wanted)
        for noun in gold.tables
        if office.tables[noun] != gold.tables[noun]
        and (found := _compared(office.tables[noun])) != (wanted := _compared(gold.tables[noun]))
    }
    if not differing:
        return None if outcome.status == "completed" else f"{outcome.status}: {outcome.error}"
    if office.tables == fresh.tables:
        return f"no write: {outcome.error or ', '.join(differing)}"
    same_rows = all(_unordered(found) == _unordered(wanted) for found, wanted in differing.values())
    return f"{'right writes in another order' if same_rows else 'wrong write'}: {', '.join(differing)}"


def _compared(table: list[Row]) -> list[Row]:
    return [
        {column: cell.lower() if cell and column not in _EXACT else cell for column, cell in row.items()}
        for row in table
    ]


def _unordered(table: list[Row]) -> list[str]:
    return sorted(str([cell for column, cell in row.items() if not column.endswith("_id")]) for row in table)
