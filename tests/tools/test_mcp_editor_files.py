"""The MCP files of editors and other agents."""

import json
from pathlib import Path

import pytest

from goalq.errors import SetupError
from goalq.settings import Settings
from goalq_workers.tools.mcp.config import configured_servers

VS_CODE = """{
  // 团队共用的服务器
  "inputs": [{"id": "api-token", "password": true}, {"id": "zone", "default": "east"},],
  "servers": {
    "wiki": {"url": "https://wiki.example/${input:zone}", "headers": {"X-Key": "${input:api-token}"},},
    /* a local one */
    "files": {"command": "npx", "args": ["${workspaceFolder}${/}docs"], "envFile": "${workspaceFolder}/a.env",
              "env": {"PORT": 80, "DEBUG": true, "UNSET": null}},
  },
}"""


def read(content, name="mcp.json"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    servers = configured_servers(Settings(tables={"mcp": {"config": name}}))
    return {key: config.expanded(key)[0].model_dump(exclude_defaults=True) for key, config in servers.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_vs_code(encoding, tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/a.env").write_text("PORT=1\nREGION=north")
    content = VS_CODE.replace("\n", "\r\n").encode(encoding)
    with pytest.raises(SetupError, match="'wiki' needs the variable MCP_INPUT_API_TOKEN"):
        read(content, "shop/.vscode/mcp.json")
    monkeypatch.setenv("MCP_INPUT_API_TOKEN", "t0ken")
    assert read(content, "shop/.vscode/mcp.json") == {
        "wiki": {"url": "https://wiki.example/east", "headers": {"X-Key": "t0ken"}},
        "files": {
            "command": "npx",
            "args": [f"{tmp_path}/shop/docs"],
            "env": {"PORT": "80", "REGION": "north", "DEBUG": "true"},
        },
    }


RUN = {"command": "npx", "args": ["k3y"]}
URL = {"url": "https://a.example"}


@pytest.mark.parametrize(
    ("document", "entry"),
    [
        ({"mcp": {"servers": {"a": RUN}}}, RUN),
        ({"context_servers": {"a": {"command": {"path": "npx", "args": ["k3y"]}}}}, RUN),
        ({"mcp": {"a": {"type": "local", "command": ["npx", "{env:KEY}"]}, "b": {"enabled": False}}}, RUN),
        ({"mcpServers": {"a": RUN | {"type": "local", "tools": ["*"]}}}, RUN),
        (
            {"mcpServers": {"a": {"serverUrl": URL["url"], "disabledTools": ["rm"]}}},
            URL | {"exclude": ["rm"]},
        ),
        ({"mcpServers": {"a": {"httpUrl": URL["url"], "includeTools": ["ls"]}}}, URL | {"only": ["ls"]}),
        ({"mcpServers": {"a": URL | {"transportType": "sse", "timeout": 60}}}, URL | {"type": "sse"}),
        (
            {"mcpServers": {"a": RUN | {"args": ["${OWN}"], "env": {"OWN": "k3y"}}}},
            RUN | {"env": {"OWN": "k3y"}},
        ),
    ],
)
def test_other_dialects(document, entry, monkeypatch):
    monkeypatch.setenv("KEY", "k3y")
    assert read(document) == {"a": entry}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("mcp.json", b'// one\n{"servers": {\n  "a" {}}}', r"mcp\.json: .*line 3"),
        ("mcp.json", [], r'mcp\.json must hold an object "mcpServers"'),
        ("mcp.json", {"servers": {"a": URL | {"type": "ws"}}}, r"'a' in mcp\.json is not valid: type"),
        ("mcp.json", {"servers": {"a": RUN | {"envFile": "absent"}}}, r"mcp\.json: .*envFile of 'a'"),
        ("mcp.json", {"servers": {"a": RUN | {"args": ["${command:pick}"]}}}, r"uses \$\{command:pick\}"),
        ("config.toml", b"[mcp_servers.a]", r"config\.toml is not JSON"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(name, content, words):
    with pytest.raises(SetupError, match=words):
        read(content, name)
