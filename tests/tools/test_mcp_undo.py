"""A tool of an MCP server as the undo of another."""

import sys

import pytest

import goalq
from goalq.settings import Settings
from goalq_workers.testing import local_goalq
from goalq_workers.tools.loading import load_toolbox
from tests.workers.harness import fail
from tests.workers.test_undo_kinds import undone_by

SERVER = """
import sys
from pathlib import Path

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("seats")

@server.tool()
def seat(row: int) -> dict[str, str]:
    return {"ticket": f"T{row}"}

@server.tool()
def free_row(row: int) -> None:
    Path(sys.argv[1]).write_text(f"row {row}")

@server.tool()
def void(ticket: str) -> None:
    Path(sys.argv[1]).write_text(ticket)

server.run()
"""


def seats(tmp_path, undo):
    program = tmp_path / "seats.py"
    program.write_text(SERVER)
    server = {"command": sys.executable, "args": [str(program), str(tmp_path / "log")], "only": ["seat"]}
    return {"mcpServers": {"seats": server | {"tools": {"seat": {"undo": undo}}}}}


@pytest.mark.parametrize(
    ("undo", "logged"),
    [("free_row", "row 4"), ({"tool": "void", "args": {"ticket": "${result.ticket}"}}, "T4")],
)
def test_an_mcp_tool_that_models_are_not_offered_undoes_another(tmp_path, undo, logged):
    with local_goalq(fail, tables=seats(tmp_path, undo)) as client:
        undone_by(client)
    assert (tmp_path / "log").read_text() == logged


def test_an_mcp_undo_that_needs_another_argument_is_refused_at_the_start(tmp_path):
    with pytest.raises(goalq.GoalqError, match="takes 'ticket'"):
        load_toolbox(Settings(tables=seats(tmp_path, "void"))).__enter__()
