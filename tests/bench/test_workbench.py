"""The WorkBench adapter, on a made-up office in the benchmark's format."""

import json
from pathlib import Path

import pytest

from bench.public_tasks import workbench
from bench.public_tasks.__main__ import main
from bench.public_tasks.tasks import recording_tools
from goalq.testing import ScriptedModel
from goalq_api.evaluation.results import Outcome

TABLES = {
    "calendar_events": "event_id,event_name,participant_email,event_start,duration\n"
    "00000001,sync,kim@zoo.test,2023-12-01 09:00:00,30\n00000002,lunch,lee@zoo.test,2023-12-01 12:00:00,60",
    "emails": "email_id,inbox/outbox,sender/recipient,subject,sent_datetime,body\n"
    "00000001,inbox,kim@zoo.test,Hi,2023-11-01 09:00:00,Hello",
    "project_tasks": "task_id,assigned_to_email\n00000001,kim@zoo.test",
    "customer_relationship_manager_data": "customer_id\n00000001",
    "analytics_data": "date_of_visit\n2023-11-01",
}
TOOLS = {"search_events": ["query"], "delete_event": ["event_id"], "forward_email": ["email_id", "recipient"]}
CANCEL = [("delete_event", {"event_id": "00000001"})]
FORWARDS = [("forward_email", {"email_id": "00000001", "recipient": f"{to}@zoo.test"}) for to in "ab"]


@pytest.fixture(autouse=True)
def data():
    (folder := Path("workbench")).mkdir()
    for name, text in TABLES.items():
        (folder / f"{name}.csv").write_text(text)
    tools = [
        {"name": f"office.{name}", "description": "Do it.", "returns": "", "writes": name != "search_events"}
        | {"parameters": {"type": "object", "properties": {each: {"type": "string"} for each in takes}}}
        for name, takes in TOOLS.items()
    ]
    (folder / "tools.json").write_text(json.dumps(tools))
    tasks = [
        {"id": f"t{n}", "template": template, "goal": "Cancel my meetings with Kim."}
        | {"calls": [{"name": f"office.{name}", "arguments": args} for name, args in calls]}
        for n, (template, calls) in enumerate([(1, CANCEL), (1, CANCEL), (2, FORWARDS)])
    ]
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))


@pytest.mark.parametrize(
    ("number", "calls", "verdict"),
    [
        (0, CANCEL, None),
        (0, [], "no write: event"),
        (0, [("delete_event", {"event_id": "00000002"})], "wrong write: event"),
        (0, [*CANCEL, FORWARDS[0]], "wrong write: email"),
        (2, FORWARDS, None),
        (2, FORWARDS[::-1], "right writes in another order: email"),
    ],
)
def test_a_run_is_scored_by_the_tables_that_it_leaves(number, calls, verdict):
    task = workbench.load(Path())[number]
    tools = {tool.name: tool for tool in recording_tools(task, [])}
    for name, args in calls:
        tools[name].run(args)
    assert task.check(Outcome(goal_id="g", status="completed")) == verdict


def test_one_goal_of_each_template_is_run_and_reported(redis_url, monkeypatch, capsys):
    find = {"id": "a", "code": "search_events(query='kim')", "tools": ["search_events"]}
    cancel = {"id": "b", "tool": "delete_event", "for_each": "${a}", "args": {"event_id": "${item.event_id}"}}
    with ScriptedModel(planner={"steps": [find, cancel]}, answer="Done.") as model:
        for variable, value in ({"GOALQ_REDIS_URL": redis_url} | model.env).items():
            monkeypatch.setenv(variable, value)
        main(["workbench", ".", "--half", "all", "--each-template", "1", "--out", "runs"])
    printed = " ".join(capsys.readouterr().out.split())
    assert "right (95% interval) | 1 of 2" in printed and "plans with no task | 2 of 2" in printed
