"""The default model's server, with a stand-in for Ollama."""

import hashlib
import sys
from pathlib import Path

import pytest

from goalq.embedded.conda import COMPLETE, cache_folder
from goalq.errors import SetupError
from goalq.model.routing import Routes
from goalq.settings import Settings
from goalq_api.local_model import serve_local
from tests.local_model.test_local_model import facts
from tests.support.processes import is_running

STAND_IN = """
import json, os, pathlib
from http.server import BaseHTTPRequestHandler, HTTPServer

facts = {"pid": os.getpid(), "home": os.environ["HOME"]}

class Handler(BaseHTTPRequestHandler):
    def do_GET(self, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(facts if status == 200 else {"error": "not enough memory"}).encode())

    def do_POST(self):
        facts[self.path] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        blobs = pathlib.Path(os.environ["OLLAMA_MODELS"], "blobs")
        facts["blobs"] = {path.name: path.read_text() for path in blobs.iterdir()}
        too_large = self.path == "/api/generate" and facts["/api/create"]["parameters"]["num_ctx"] > 10**6
        self.do_GET(500 if too_large else 200)

host, port = os.environ["OLLAMA_HOST"].split(":")
HTTPServer((host, int(port)), Handler).serve_forever()
"""


@pytest.fixture(autouse=True)
def fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "the users own"))
    files = {
        "ollama/bin/ollama": f'#!/bin/sh\nexec "{sys.executable}" -S "{tmp_path}/ollama.py"\n',
        f"ollama/{COMPLETE}": "",
        "models/HuggingFaceTB--SmolLM3-3B-q4_0.gguf": "GGUF",
        "models/HuggingFaceTB--SmolLM3-3B-q4_0.gotmpl": "{{ .System }}",
    }
    for name, text in files.items():
        (cache_folder() / name).parent.mkdir(parents=True, exist_ok=True)
        (cache_folder() / name).write_text(text)
        (cache_folder() / name).chmod(0o755)
    Path("ollama.py").write_text(STAND_IN)


def test_the_default_model_calls_tools_natively_on_a_private_server():
    with serve_local(Settings(model="local", tables={"local": {"context_tokens": 4096}})) as served:
        server, route = facts(served.base_url), Routes(served).to("local")
    digest = hashlib.sha256(b"GGUF").hexdigest()
    assert (route.json_actions, route.options.temperature) == (False, 0.2)
    assert server["blobs"] == {f"sha256-{digest}": "GGUF"}
    assert list(server["/api/create"]["files"].values()) == [f"sha256:{digest}"]
    assert server["/api/create"]["parameters"] == {"num_ctx": 4096, "repeat_penalty": 1.0}
    assert not is_running(server["pid"])
    assert not Path(server["home"]).exists() and not Path("the users own").exists()
    assert list(cache_folder().glob("models/*.gguf"))


def test_a_model_that_does_not_load_is_named_before_any_goal_runs():
    settings = Settings(model="local", tables={"local": {"context_tokens": 10**7}})
    with pytest.raises(SetupError, match="not enough memory"), serve_local(settings):
        pass


def test_json_actions_can_still_be_chosen():
    with serve_local(Settings(model="local", tables={"local": {"tool_mode": "json"}})) as served:
        assert Routes(served).to("local").json_actions
