"""Traces, logs and schedules across `goalq worker` and `celery worker`, with one thread each."""

import json
import os
import sys
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from goalq import Client
from goalq.goal.parse import parse_spec
from goalq.settings import Settings
from goalq.testing import ScriptedModel, call
from tests.operations.collector import Collector
from tests.support.fleet import ROOT, Fleet, WorkerProcess
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

PRIVATE = "张三的订单\x1b[2J"
PLAN = [
    {"id": "左", "tool": "meet", "args": {"note": PRIVATE}},
    {"id": "right", "task": f"Meet about {PRIVATE}"},
    {"id": "last", "tool": "fail", "args": {"why": PRIVATE}, "depends_on": ["左", "right"]},
]
PATCH = [{"id": "last", "tool": "calculator", "args": {"expression": "1+1"}, "depends_on": ["左", "right"]}]
ROOT_SPAN = "invoke_agent goalq"


def step(request):
    return "met" if request.turn else call("meet", note="sk-scripted-key")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with (
        RedisServer(folder / "redis") as redis,
        Collector() as collector,
        ScriptedModel(planner={"steps": PLAN}, replanner={"steps": PATCH}, step=step) as model,
        Client(redis.url, settings=Settings()) as client,
    ):
        tools = str(Path(__file__).with_name("tools.py"))
        env = model.env | collector.env | {"GOALQ_LOG_FORMAT": "json", "GOALQ_TOOLS": tools}
        with Fleet(redis.url, folder, env) as fleet:
            command = [sys.executable, "-m", "celery", "-q", "-A", "goalq_workers", "worker", "-c", "1"]
            env |= {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "GOALQ_REDIS_URL": redis.url}
            # Run as root, Celery warns before it has set up its log.
            env |= {"PYTHONWARNINGS": "ignore"}
            fleet.workers.append(WorkerProcess(command, folder, env, folder / "celery.log"))
            fleet.start(concurrency=1)
            goal = client.submit(f"Settle {PRIVATE}").wait(90)
            assert goal.status == "completed", goal.error
            yield SimpleNamespace(client=client, collector=collector, fleet=fleet, goal=goal)


def trace_of(site, goal_id, roots=1):
    def written():
        own = [span for span in site.collector.spans if span.attributes.get("goalq.goal.id") == goal_id]
        return sum(span.name == ROOT_SPAN for span in own) >= roots and own

    [trace] = {span.trace for span in until(written, "the root span")}
    return lambda: [span for span in site.collector.spans if span.trace == trace]


def test_a_goal_is_one_trace_across_both_workers(site):
    whole = trace_of(site, site.goal.id)

    def spans():
        """Whether the answer takes a job of its own is the engine's choice."""
        return [span for span in whole() if span.name != "answer"]

    expected = [
        (ROOT_SPAN, None, False),
        ("plan", ROOT_SPAN, False),
        ("chat scripted", "plan", False),
        ("step 左", ROOT_SPAN, False),
        ("execute_tool meet", "step 左", False),
        ("step right", ROOT_SPAN, False),
        *[("chat scripted", "step right", False)] * 2,
        ("execute_tool meet", "step right", False),
        ("step last", ROOT_SPAN, True),
        ("execute_tool fail", "step last", True),
        ("replan", ROOT_SPAN, False),
        ("chat scripted", "replan", False),
        ("step last", ROOT_SPAN, False),
        ("execute_tool calculator", "step last", False),
    ]
    until(lambda: len(spans()) >= len(expected), "the spans")
    names = {span.id: span.name for span in spans()} | {"": None}
    assert sorted(((s.name, names[s.parent], s.failed) for s in spans()), key=str) == sorted(
        expected, key=str
    )
    assert len({span.attributes.get("goalq.worker") for span in spans()} - {None}) == 2
    assert {span.service for span in spans()} == {"goalq"}

    chats = [span.attributes for span in spans() if span.attributes.get("gen_ai.operation.name") == "chat"]
    assert sum(chat["gen_ai.usage.input_tokens"] for chat in chats) == site.goal.usage.prompt_tokens > 0
    assert sum(chat["gen_ai.usage.output_tokens"] for chat in chats) == site.goal.usage.completion_tokens
    assert {(chat["gen_ai.request.model"], chat["gen_ai.conversation.id"]) for chat in chats} == {
        ("scripted", site.goal.id)
    }
    [failed] = [span.attributes for span in spans() if span.name == "execute_tool fail"]
    assert (failed["gen_ai.operation.name"], failed["gen_ai.tool.name"]) == ("execute_tool", "fail")
    assert failed["error.type"]
    assert not any("张三".encode() in body for body in site.collector.bodies)


def test_a_goal_joins_its_submitters_trace_and_a_retry_stays_in_it(site):
    trace, parent = "ab" * 16, "cd" * 8
    plan = {"steps": [{"id": "a", "tool": "fail", "args": {"why": "no"}}]}
    spec = parse_spec({"plan": plan, "max_replans": 0})
    handle = site.client.enqueue(spec, trace=f"00-{trace}-{parent}-01")
    assert handle.wait(60).status == "failed"
    trace_of(site, handle.id)
    handle.retry()
    first, second = [span for span in trace_of(site, handle.id, roots=2)() if span.name == ROOT_SPAN]
    assert (first.trace, first.parent, first.failed, second.parent) == (trace, parent, True, first.id)


def test_both_workers_log_json_with_the_goal_and_the_step(site):
    def lines(worker):
        return [json.loads(line) for line in worker.log().split("\n")[:-1]]

    def own(worker):
        return [line for line in lines(worker) if line.get("goal_id") == site.goal.id]

    trace = trace_of(site, site.goal.id)()[0].trace
    meetings = {}
    for worker in site.fleet.workers:
        [meeting] = [line for line in own(worker) if line["logger"] == "shop"]
        assert (meeting["tool"], meeting["level"], meeting["trace_id"]) == ("meet", "warning", trace)
        meetings[meeting["step_id"]] = meeting["message"]
        assert (meeting["step_id"], "completed") in [
            (x.get("step_id"), x.get("outcome")) for x in own(worker)
        ]
        assert "\x1b" not in worker.log()
    assert meetings == {"左": f"Meeting: {PRIVATE}", "right": "Meeting: [redacted]"}
    [failure] = [x for worker in site.fleet.workers for x in own(worker) if x.get("outcome") == "failed"]
    assert failure["step_id"] == "last" and failure["error_code"]


def test_each_time_of_a_schedule_fires_once(site):
    plan, stamps = {"steps": [{"id": "a", "tool": "stamp"}]}, site.fleet.folder / "stamps"
    site.client.schedule(plan=plan, id="tick", cron="* * * * * *", overlap="allow", missed="all")
    until(lambda: site.client.get_schedule("tick").fired >= 3, "three times")
    site.client.remove_schedule("tick")
    goals = site.client.list(metadata={"schedule": "tick"}, limit=100).goals
    assert {site.client.handle(goal.id).wait(60).status for goal in goals} == {"completed"}
    times = sorted(map(datetime.fromisoformat, stamps.read_text().split()))
    assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(seconds=1)}
