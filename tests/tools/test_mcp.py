import json
import logging
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from goalq.errors import SetupError
from goalq.settings import Settings
from goalq.testing import ScriptedModel, call
from goalq.tools.errors import BadArguments, NothingHappened, OutcomeUnknown, ToolRaised
from goalq_workers.testing import local_goalq
from goalq_workers.tools.loading import load_toolbox
from goalq_workers.tools.mcp.config import configured_servers
from tests.support.processes import is_running
from tests.support.waiting import until
from tests.tools.calls import MemoryFiles, invoke
from tests.tools.shops import STDIO, HttpShop
from tests.tools.sites import serving

SECRET = "sk-not-for-logs"


def loaded(**servers):
    return load_toolbox(Settings(tables={"mcpServers": servers}))


@pytest.fixture(scope="module")
def shop():
    with HttpShop() as server:
        yield server


@pytest.fixture(scope="module")
def tools():
    with loaded(shop=STDIO | {"env": {"TOKEN": SECRET}}) as toolbox:
        yield toolbox.tools


def test_tools_are_unsafe_and_have_names_that_endpoints_take(tools):
    assert (tools["price"].effect, tools["price"].description) == ("unsafe", "An item's price.")
    assert tools["price"].parameters["properties"]["note"] == {"type": "string"}
    assert invoke(tools["catalogue_text"], {"size": 2}) == "xx"
    assert invoke(tools["shop_clock"]) == "noon" != invoke(tools["clock"])


def test_arguments_are_checked_and_canonical(tools):
    price = tools["price"]
    for more in ({}, {"count": "1"}, {"count": 1.0, "note": None}):
        form = price.canonical_with_defaults({"item": "tea"} | more)
        assert json.dumps(form) == '{"count": 1, "item": "tea"}'
    assert price.typed({"item": "tea"}) == price.canonical({"item": "tea"}) == {"item": "tea"}
    assert price.typed({"item": 7, "count": "1", "note": None}) == {"item": "7", "count": 1, "note": None}
    assert price.argument_faults({"item": "${a}", "count": "${b}"}, ["item", "count"]) == []
    with pytest.raises(BadArguments, match=r"'itm' is unknown.*'item' is missing.*'count' is not valid"):
        price.canonical({"itm": "tea", "count": "two"})


def test_results(tools):
    files = MemoryFiles()
    assert invoke(tools["price"], {"item": "tea", "count": 2}) == 9
    assert files[invoke(tools["chart"], files=files)["artifact"]] == (b"\x89PNG", "image/png")


def test_secrets_stay_where_they_belong(tools):
    with pytest.raises(ToolRaised, match=r"bad token \[redacted\]$"):
        invoke(tools["complain"])
    assert "GOALQ_HOME" not in invoke(tools["process"])["variables"]


def test_a_stdio_server_is_restarted(tools, caplog):
    os.kill(invoke(tools["process"])["pid"], signal.SIGKILL)
    until(lambda: "has ended" in caplog.text, "the death to be noticed")
    assert invoke(tools["price"], {"item": "tea"}) == 4.5
    with pytest.raises(OutcomeUnknown, match="'shop' gave no answer"):
        invoke(tools["crash"])


def test_no_server_outlives_a_killed_worker():
    code = f"""
import time
from tests.tools.calls import invoke
from goalq.settings import Settings
from goalq_workers.tools.loading import load_toolbox
with load_toolbox(Settings(tables={{"mcpServers": {{"shop": {STDIO!r}}}}})) as box:
    print(invoke(box.tools["process"])["pid"], flush=True)
    time.sleep(60)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]
    ) as worker:
        server = int(worker.stdout.readline())
        worker.kill()
    until(lambda: not is_running(server), "the server to exit")


def test_an_http_server_that_goes_away_and_comes_back(shop):
    with loaded(shop=shop.entry) as toolbox:
        assert len(invoke(toolbox.tools["catalogue_text"], {"size": 10_000_000})) == 10_000_000
        with pytest.raises(OutcomeUnknown):
            invoke(toolbox.tools["crash"])
        shop.process.wait()
        with pytest.raises(NothingHappened):
            invoke(toolbox.tools["price"], {"item": "tea"})
        shop.start()
        assert invoke(toolbox.tools["price"], {"item": "tea"}) == 4.5


def test_rules_and_clashes_between_servers(shop):
    rules = {"only": ["price", "crash"], "trust_annotations": True, "timeout": 9}
    with (
        loaded(
            a=shop.entry | rules | {"tools": {"crash": {"approval": True, "max_concurrency": 1}}},
            b=shop.entry
            | {"only": ["price"], "effect": "read", "tools": {"price": {"effect": "idempotent"}}},
        ) as toolbox,
    ):
        effects = {name: tool.effect for name, tool in toolbox.tools.items() if tool.is_async}
        assert effects == {"a_price": "read", "crash": "unsafe", "b_price": "idempotent"}
        crash = toolbox.tools["crash"]
        assert (crash.needs_approval({}), crash.timeout, crash.max_concurrency) == (True, 9, 1)
        misspelt = shop.entry | {"tools": {"crsh": {"approval": True}}}
        with pytest.raises(SetupError, match="no tool 'crsh'"), loaded(a=misspelt):
            pass


def python(code):
    return {"command": sys.executable, "args": ["-c", code]}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"command": "./absent"}, "No such file"),
        (
            python("import os; exit('bad ' + os.environ['T'])") | {"env": {"T": "${TOKEN}"}},
            r"output: bad \[redacted\]",
        ),
        (python("import sys; sys.stdin.read()") | {"start_timeout": 0.2}, "did not answer"),
        ({"command": "${UNSET_FOR_TEST}"}, "UNSET_FOR_TEST, which is not set"),
        ({}, "either a command or a url"),
        (STDIO | {"aproval": True}, r"shop\.aproval"),
    ],
)
def test_servers_that_cannot_start(entry, words):
    Path(".env").write_text(f"TOKEN={SECRET}")
    with pytest.raises(SetupError, match=words), loaded(shop=entry):
        pass


def test_a_refused_key_is_named_but_not_shown(caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("TOKEN", SECRET)
    with serving() as site:
        site.pages[f"/?key={SECRET}"] = (401, {}, b"")
        entry = {"url": f"http://{site.host}/?key=${{TOKEN}}"}
        with pytest.raises(SetupError, match="HTTP 401") as raised, loaded(shop=entry):
            pass
    assert "HTTP Request" in caplog.text
    assert SECRET not in caplog.text + str(raised.value)


def test_an_existing_json_file_with_rules_from_the_config():
    servers = {"shop": {"command": "${UNSET_FOR_TEST:-npx}", "timeout": 60000}, "off": {"disabled": True}}
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    settings = Settings(tables={"mcp": {"config": "mcp.json"}, "mcpServers": {"shop": {"effect": "read"}}})
    [(name, config)] = configured_servers(settings).items()
    assert (name, config.expanded(name)[0].command, config.given()) == ("shop", "npx", {"effect": "read"})
    with load_toolbox(settings, start_servers=False) as toolbox:
        assert list(toolbox.tools) == ["calculator", "clock", "read_table"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_whole_goal(transport, shop, redis_url):
    steps = [
        {"id": "process", "tool": "process"},
        {"id": "chart", "tool": "chart"},
        {"id": "total", "task": "Price two teas", "depends_on": ["process", "chart"]},
    ]

    def step(request):
        last = request.messages[-1]
        return f"It is {last['content']}" if last["role"] == "tool" else call("price", item="tea", count=2)

    tables = {"mcpServers": {"shop": STDIO if transport == "stdio" else shop.entry}}
    with (
        ScriptedModel(planner={"steps": steps}, step=step) as model,
        local_goalq(model=model, redis_url=redis_url, tables=tables) as client,
    ):
        handle = client.submit("What do two teas cost?")
        goal = handle.wait(timeout=60)
        assert (goal.status, goal.answer) == ("completed", "It is 9.0")
        results = {step.id: step.result for step in goal.steps}
        assert handle.artifact(results["chart"]["artifact"]) == b"\x89PNG"
    assert is_running(results["process"]["pid"]) == (transport == "http")
