"""The local model's process and files, with a stand-in for llama.cpp."""

import json
import os
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from goalq.errors import SetupError
from goalq.model.routing import Routes
from goalq.settings import Settings, load_settings
from goalq_api.local_model import serve_local
from tests.support.processes import command, is_running, next_line, parent
from tests.support.waiting import until

STAND_IN = """
import json, os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

if "--broken" in sys.argv:
    sys.exit("error: unknown model architecture")
statuses = iter([503, 503])

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(next(statuses, 200))
        self.end_headers()
        facts = {"pid": os.getpid(), "argv": sys.argv, "key": os.environ["LLAMA_API_KEY"]}
        self.wfile.write(json.dumps(facts).encode())

host, port = (sys.argv[sys.argv.index(flag) + 1] for flag in ("--host", "--port"))
HTTPServer((host, int(port)), Handler).serve_forever()
"""
USER = """
from goalq.model.routing import Routes
from goalq.settings import load_settings
from goalq_api.local_model import serve_local
with serve_local(load_settings(model="local")) as settings:
    print(settings.base_url, flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Path("llama.py").write_text(STAND_IN)
    Path("llama").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{tmp_path}/llama.py" "$@"\n')
    Path("llama").chmod(0o755)
    Path("模型.gguf").write_bytes(b"GGUF")
    configure()


def configure(**changes):
    table = {"file": "模型.gguf", "program": "./llama"} | changes
    lines = [f"{name} = {json.dumps(value)}" for name, value in table.items() if value is not None]
    Path("goalq.toml").write_text("\n".join(["[local]", *lines]))


def facts(base_url):
    with build_opener(ProxyHandler({})).open(base_url) as reply:
        return json.load(reply)


def test_another_model_is_left_alone():
    settings = Settings(model="qwen-plus")
    with serve_local(settings) as served:
        assert served is settings


def test_the_settings_point_at_a_loaded_server_that_ends_with_the_block():
    given = load_settings(model="local", api_key="sk-paid", planner_model="gpt-5")
    with serve_local(given) as served:
        server = facts(served.base_url)
        keeper = parent(server["pid"])
        assert served.base_url.startswith("http://127.0.0.1:")
        assert served.api_key.get_secret_value() == server["key"] != "sk-paid"
        assert server["key"] not in server["argv"]
        assert os.path.realpath("模型.gguf") in server["argv"]
        assert (served.planner_model, served.tool_mode, served.model_timeout_seconds) == (None, "json", 1800)
    assert not is_running(server["pid"])
    assert not is_running(keeper)


def test_every_role_is_free_and_local_unless_its_model_has_an_endpoint():
    tables = load_settings().tables | {
        "roles": {"answer": {"model": "gpt-5"}},
        "models": {"big": {"base_url": "https://big.invalid/v1"}},
    }
    with serve_local(Settings(model="local", planner_model="big", tables=tables)) as served:
        routes = Routes(served)
        assert [routes.model_for(role) for role in ("step", "answer", "planner")] == ["local", "local", "big"]
        local = routes.to("local")
        assert (local.options.prices.output, local.json_actions) == (0, True)
        assert (local.base_url, local.api_key) == (served.base_url, facts(served.base_url)["key"])
        with serve_local(served) as again:
            assert again is served


def test_what_the_user_set_stands():
    with serve_local(load_settings(model="local", tool_mode="native", model_timeout_seconds=9)) as served:
        assert (served.tool_mode, served.model_timeout_seconds) == ("native", 9)


def test_the_server_does_not_outlive_a_killed_command():
    with command(USER) as process:
        server = facts(next_line(process))["pid"]
        process.kill()
        until(lambda: not is_running(server))


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ({"arguments": ["--broken"]}, "unknown model architecture"),
        ({"file": "absent.gguf"}, "absent.gguf: No such file"),
        ({"file": "llama.py"}, "not a GGUF file"),
        ({"program": "./absent"}, "missing or cannot be run"),
        ({"file": None, "repo": "Qwen/Qwen3-4B-GGUF"}, "Name a GGUF file"),
        ({"flie": "x"}, "local.flie"),
    ],
)
def test_a_bad_choice_gets_one_clear_error(table, advice):
    configure(**table)
    with pytest.raises(SetupError, match=advice), serve_local(load_settings(model="local")):
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(SetupError, match=r"goalq\[local\]"), serve_local(Settings(model="local")):
        pass
