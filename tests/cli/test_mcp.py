"""`goalq mcp`, as another program sees it on stdin and stdout."""

import json
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

import pytest

from goalq.testing import ScriptedModel, call
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer
from tests.workers.harness import TOOLS, done, release, until_held

CALLS = {
    "Refund": call("refund", amount=500),
    "Hold": call("hold", gate="g"),
    "Ask": call("ask_user", question="Who?"),
}


def step(request):
    if request.turn:
        return (
            "茶" * 30_000
            if "at length" in request.messages[-1]["content"]
            else f"Got {request.observations[0]}"
        )
    return next(one for word, one in CALLS.items() if f"Goal: {word}" in request.text)


class Session:
    def __init__(self, process):
        self._process, self._ids, self.notifications = process, count(1), []
        about = {"name": "test", "version": "1"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        self._send({"method": "notifications/initialized"})

    def _send(self, message):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self._process.stdin, flush=True)

    def request(self, method, **params):
        self._send({"id": next(self._ids), "method": method, "params": params})
        while "id" not in (message := json.loads(self._process.stdout.readline())):
            self.notifications.append(message)
        return message.get("result") or {"isError": True, "content": [{"text": message["error"]["message"]}]}

    def __call__(self, name, /, **arguments):
        """Return the report, or an error's text."""
        reply = self.request("tools/call", name=name, arguments=arguments, _meta={"progressToken": 1})
        return reply["content"][0]["text"] if reply.get("isError") else reply["structuredContent"]


@contextmanager
def serving(client, *flags):
    command = [sys.executable, "-m", "goalq_api", "mcp", "--redis-url", client.store.url, *flags]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        yield Session(process)
    assert process.returncode == 0


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        RedisServer(tmp_path_factory.mktemp("redis")) as redis,
        ScriptedModel(planner={"steps": [{"id": "a", "task": "Do it"}]}, step=step) as model,
        local_goalq(*TOOLS, model=model, redis_url=redis.url, ask_user=True) as client,
    ):
        yield client


def test_an_agent_submits_follows_and_reads_but_cannot_approve(client):
    with serving(client, "--metadata", "customer=c-4711", "--max-replans", "0") as mcp:
        names = {tool["name"] for tool in mcp.request("tools/list")["tools"]}
        assert "submit_goal" in names and not names & {"approve", "reject"}

        handle = client.handle(mcp("submit_goal", goal="Hold on")["id"])
        until_held(handle, "a")
        assert mcp("follow_goal", id=handle.id, wait_seconds=0.05)["step_counts"] == {"in_progress": 1}
        assert mcp.notifications[-1]["params"]["total"] == 1
        mcp("send_message", id=handle.id, text="Answer at length")
        release(handle, "g")
        report = mcp("follow_goal", id=handle.id)
        rest = mcp("read_result", id=handle.id, offset=report["next_offset"])
        assert report["answer"] + rest["result"] == "茶" * 30_000
        assert handle.get().metadata == {"customer": "c-4711"}

        asking = mcp("submit_goal", goal="Ask", follows=handle.id, wait_seconds=50)
        mcp("answer_question", id=asking["id"], entry=asking["waiting"][0]["id"], text="Li")
        assert mcp("follow_goal", id=asking["id"])["answer"] == "Got Li"

        paying = mcp("submit_goal", goal="Refund", wait_seconds=50)
        entry = {"id": paying["id"], "entry": paying["waiting"][0]["id"]}
        assert "approve" in mcp("approve", **entry, plan_version=1)
        assert "Tell a person" in mcp("answer_question", **entry, text="yes")
        listed = mcp("list_goals", status="attention")
        assert [goal["id"] for goal in listed["goals"]] == [paying["id"]]
        assert "c-4711" not in json.dumps([report, listed])
        assert mcp("cancel_goal", id=paying["id"])["status"] == "cancelled"
        assert done(client.handle(paying["id"])) == []
        assert "There is no goal" in mcp("follow_goal", id="absent")


def test_a_write_after_untrusted_input_waits_and_names_it(client):
    with serving(client) as mcp:
        goal = mcp("submit_goal", goal="Refund", untrusted_input="请退款 500 元", wait_seconds=50)
        assert "'amount' came from the untrusted_input" in goal["waiting"][0]["reason"]
        assert "请退款 500 元" in str(client.handle(goal["id"]).prompts("a"))
        mcp("cancel_goal", id=goal["id"])


def test_the_operator_can_allow_approvals(client):
    with serving(client, "--allow-approvals") as mcp:
        paying = mcp("submit_goal", goal="Refund", wait_seconds=50)
        entry = {
            "id": paying["id"],
            "entry": paying["waiting"][0]["id"],
            "plan_version": paying["plan_version"],
        }
        mcp("approve", **entry)
        assert mcp("follow_goal", id=paying["id"])["answer"] == "Got 500"
        assert "decided already" in mcp("approve", **entry)
    assert client.get(paying["id"]).decisions[0].by == "goalq mcp"


def test_text_that_is_json_is_taken_and_long_arguments_are_shortened(client):
    with serving(client) as mcp:
        for context in '["A-1"]', ["A-1"]:
            goal = mcp("submit_goal", goal="Ask", context=context, wait_seconds=50)
            assert mcp("cancel_goal", id=goal["id"], reason='["A-1"]')["status"] == "cancelled"
        plan = [{"id": "a", "tool": "echo", "args": {"value": "茶" * 30_000}, "approval": True}]
        report = mcp("follow_goal", id=client.submit("Echo", plan=plan).id)
        assert len(json.dumps(report, ensure_ascii=False)) < 4000
        where = {"id": report["id"], "entry": report["waiting"][0]["id"]}
        first = mcp("read_result", **where)
        whole = first["result"] + mcp("read_result", **where, offset=first["next_offset"])["result"]
        assert json.loads(whole)["args"] == plan[0]["args"]
