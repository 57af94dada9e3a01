"""The MCP client against what the specification lets a server say."""

import base64
import json
import sys
from pathlib import Path

import pytest

from goalq.errors import SetupError
from goalq.settings import Settings
from goalq.testing import ScriptedModel
from goalq.tools.errors import NothingHappened, ToolRaised, ToolRefused
from goalq_workers.testing import local_goalq
from goalq_workers.tools.loading import load_toolbox
from tests.support.waiting import until
from tests.tools.calls import MemoryFiles, invoke

INSTRUCTIONS = "Search before you write."
POST = {
    "properties": {"id": {"type": "integer"}, "title": {}, "state": {"type": "string", "default": "draft"}}
}
LINK = {"type": "resource_link", "uri": "file:///a.md", "name": "a.md"}
PNG = base64.b64encode(b"\x89PNG" * 3000).decode()
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}


def listed(name, parameters=(), **more):
    return {"name": name, "inputSchema": {"type": "object", **dict(parameters)}, **more}


def server(**script):
    program = Path(__file__).with_name("raw_server.py")
    return {"command": sys.executable, "args": ["-S", str(program), json.dumps(script)]}


def loaded(entry):
    return load_toolbox(Settings(tables={"mcpServers": {"raw": entry}}))


def text(value):
    return {"type": "text", "text": value}


def reply(content, structured=None, **more):
    structure = {} if structured is None else {"structuredContent": structured}
    return {"reply": {"result": {"content": content, **structure, **more}}}


@pytest.fixture(scope="module")
def tools():
    wrapper = {"type": "object", "properties": {"result": {"type": "array"}}}
    page = [listed("say"), listed("send"), listed("rows", outputSchema=wrapper), listed("patch_post", POST)]
    rules = {"send": {"failed": "${result.status} == false or 'quota' in ${error}"}}
    with loaded(
        server(pages={"first": {"tools": page}}, instructions=INSTRUCTIONS) | {"tools": rules}
    ) as box:
        yield box.tools


def test_a_server_gets_only_the_arguments_written(tools):
    assert invoke(tools["patch_post"], {"id": "7", "title": "Tea"}) == {"id": 7, "title": "Tea"}


@pytest.mark.parametrize(
    ("tool", "content", "structured", "result"),
    [
        ("say", [text("# Tea"), text("Hot.")], {"name": "a.md"}, {"name": "a.md", "text": "# Tea\nHot."}),
        ("say", [text("Hot.")], {"text": "Tea"}, {"text": "Tea", "_text": "Hot."}),
        ("say", [text('{\n "n": 1.0}')], {"n": 1, "note": None}, {"n": 1, "note": None}),
        ("say", [text('{"n": 2}')], {"n": 1}, {"n": 1, "text": '{"n": 2}'}),
        ("say", [text("hi")], {"content": "hi"}, {"content": "hi"}),
        ("say", [LINK], {"n": 1}, {"n": 1, "links": [LINK]}),
        ("say", [text("See:"), LINK], None, ["See:", LINK]),
        ("rows", [text("a"), text('{"b": 1}')], {"result": ["a", {"b": 1}]}, ["a", {"b": 1}]),
        ("rows", [text("Only the first.")], {"result": [1]}, {"result": [1], "text": "Only the first."}),
        ("rows", [], {"error": "none"}, {"error": "none"}),
    ],
)
def test_a_result_has_all_that_was_said_once(tools, tool, content, structured, result):
    assert invoke(tools[tool], reply(content, structured)) == result


@pytest.mark.parametrize(
    ("content", "structured"),
    [
        ([IMAGE], {"content": [IMAGE]}),
        ([IMAGE], {"chart": PNG}),
        ([], {"file": {"uri": "file:///a.png", "mimeType": "image/png", "blob": PNG}}),
    ],
)
def test_binary_data_in_structured_content_becomes_an_artifact(tools, content, structured):
    files = MemoryFiles()
    result = invoke(tools["say"], reply(content, structured), files=files)
    [(name, saved)] = files.items()
    assert saved == (b"\x89PNG" * 3000, "image/png")
    assert len(json.dumps(result)) < 400
    assert all(name in json.dumps(result[key]) for key in structured)


def test_errors_keep_their_details(tools):
    with pytest.raises(ToolRaised, match=r"retry_in.*30.*Busy"):
        invoke(tools["say"], reply([text("Busy")], {"retry_in": 30}, isError=True))
    with pytest.raises(ToolRaised, match=r"Bad date.*YYYY"):
        invoke(tools["say"], {"reply": {"error": {"code": -32602, "message": "Bad date", "data": "YYYY"}}})


def test_a_link_that_a_person_must_open_is_shown_and_the_call_may_be_repeated(tools):
    link = {
        "mode": "url",
        "elicitationId": "1",
        "url": "https://example.com/connect?a=1",
        "message": "Sign in",
    }
    error = {"code": -32042, "message": "More is needed.", "data": {"elicitations": [link]}}
    with pytest.raises(NothingHappened, match=r"https://example\.com/connect\?a=1.*Sign in"):
        invoke(tools["say"], {"reply": {"error": error}})


def test_notifications_are_logged(tools, caplog):
    notify = [
        {"method": "notifications/message", "params": {"level": "error", "data": "disk full"}},
        {"method": "notifications/tools/list_changed"},
    ]
    invoke(tools["say"], {"notify": notify})
    until(lambda: "disk full" in caplog.text and "have changed" in caplog.text, "both to be logged")


@pytest.mark.parametrize(
    "refusal",
    [reply([], {"status": False}), reply([text('{"status": false}')]), reply([text("quota")], isError=True)],
)
def test_failed_marks_a_reply_as_a_refusal(tools, refusal):
    with pytest.raises(ToolRefused):
        invoke(tools["send"], refusal)


def test_other_replies_stand(tools):
    assert invoke(tools["send"], reply([text("Sent.")])) == "Sent."
    with pytest.raises(ToolRaised, match="broke"):
        invoke(tools["send"], reply([text("broke")], isError=True))


@pytest.mark.parametrize("rule", ["${status} == false", "${result.status} = false", "true"])
def test_a_bad_rule_stops_the_start(rule):
    with pytest.raises(SetupError, match=r"raw\.failed"), loaded(server() | {"failed": rule}):
        pass


FIRST = {"tools": [listed("a")], "nextCursor": ""}


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ({"pages": {"first": FIRST, "": {"tools": [listed("b")]}}}, ["a", "b"]),
        ({"pages": {"first": FIRST, "": FIRST}}, ["a"]),
        ({"pages": {"first": FIRST}}, ["a"]),
        ({}, []),
    ],
)
def test_pages_of_tools(script, names):
    with loaded(server(**script)) as toolbox:
        assert [name for name, tool in toolbox.tools.items() if tool.is_async] == names


def test_excluded_tools_are_left_out():
    with loaded(server(pages={"first": {"tools": [listed("a"), listed("b")]}}) | {"exclude": ["a"]}) as box:
        assert box.tools.keys() & {"a", "b"} == {"b"}


def test_instructions_reach_the_prompts_that_offer_the_servers_tools(tools):
    plan = {
        "steps": [
            {"id": "a", "task": "Post"},
            {"id": "b", "task": "Report", "tools": [], "depends_on": ["a"]},
        ]
    }
    with (
        ScriptedModel(planner=plan, step="Done") as model,
        local_goalq(*tools.values(), model=model) as client,
    ):
        assert client.submit("Write a post").wait(timeout=30).status == "completed"
    assert [request.text.count(INSTRUCTIONS) for request in model.requests] == [1, 1, 0]
