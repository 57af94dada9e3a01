"""The official filesystem and memory servers, in whole goals."""

import json
import re

import pytest

from goalq.serialization.json_schema import mismatches
from goalq.settings import Settings
from goalq.testing import ScriptedModel
from goalq_workers.testing import local_goalq
from goalq_workers.tools.loading import load_toolbox
from tests.support.programs import require
from tests.tools.calls import invoke

FILES, MEMORY = "mcp-server-filesystem", "mcp-server-memory"
INSTALL = "npm install -g @modelcontextprotocol/server-filesystem @modelcontextprotocol/server-memory"


@pytest.fixture
def tables(tmp_path):
    for server in (FILES, MEMORY):
        require(server, install=INSTALL)
    files = {"command": FILES, "args": [str(tmp_path)], "trust_annotations": True}
    memory = {"command": MEMORY, "env": {"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")}}
    return {"mcpServers": {"files": files, "memory": memory}}


def test_results_fit_the_schemas_that_the_planner_is_shown(tables, tmp_path):
    (tmp_path / "a.txt").write_text("hi")
    (tmp_path / "a.bin").write_bytes(b"\0\1")
    entity = {"name": "李", "entityType": "customer", "observations": [80412]}
    calls = [
        ("read_text_file", {"path": str(tmp_path / "a.txt"), "head": "1"}, {"content"}),
        ("directory_tree", {"path": str(tmp_path)}, {"content"}),
        ("read_media_file", {"path": str(tmp_path / "a.bin")}, {"content", "files"}),
        ("create_entities", {"entities": json.dumps([entity])}, {"entities"}),
        ("read_graph", {}, {"entities", "relations"}),
        ("delete_entities", {"entityNames": ["李"]}, {"success", "message"}),
    ]
    with load_toolbox(Settings(tables=tables)) as toolbox:
        for name, args, keys in calls:
            result, schema = invoke(toolbox.tools[name], args), toolbox.tools[name].output_schema
            assert (result.keys(), mismatches(result, schema)) == (keys, [])
            assert schema["properties"].keys() <= keys


def test_a_goal_passes_text_and_images_between_them(tables, tmp_path):
    (tmp_path / "a.txt").write_text("茶", encoding="utf-8")
    (tmp_path / "a.png").write_bytes(png := b"\x89PNG" * 3000)
    entity = {"name": "${a.content}", "entityType": "drink", "observations": ["${image.content.0.artifact}"]}
    steps = [
        {"id": "a", "tool": "read_text_file", "args": {"path": str(tmp_path / "a.txt")}},
        {
            "id": "b",
            "tool": "write_file",
            "args": {"path": str(tmp_path / "b"), "content": "${a.content}\nmore"},
        },
        {"id": "image", "tool": "read_media_file", "args": {"path": str(tmp_path / "a.png")}},
        {"id": "keep", "tool": "create_entities", "args": {"entities": [entity]}, "depends_on": ["b"]},
        {"id": "find", "tool": "search_nodes", "args": {"query": "茶"}, "depends_on": ["keep"]},
    ]
    with local_goalq(tables=tables) as client:
        handle = client.submit("Copy and remember", plan={"steps": steps})
        goal = handle.wait(timeout=60)
        assert handle.artifact(goal.answer["entities"][0]["observations"][0]) == png
    assert (tmp_path / "b").read_text(encoding="utf-8") == "茶\nmore"
    assert max(len(json.dumps(step.result)) for step in goal.steps) < 400


def test_the_planner_is_shown_the_shape_of_a_result(tables, tmp_path):
    (tmp_path / "a").write_text("hi")
    write = {"path": str(tmp_path / "b"), "content": "${a}\nmore"}
    steps = [
        {"id": "a", "tool": "read_text_file", "args": {"path": str(tmp_path / "a")}},
        {"id": "b", "tool": "write_file", "args": write},
    ]
    patch = {"steps": [steps[1] | {"args": write | {"content": "${a.content}\nmore"}}]}
    with (
        ScriptedModel(
            planner={"asks": {"b": "the file b"}, "steps": steps}, doubt=patch, answer="Done"
        ) as model,
        local_goalq(model=model, tables={"mcpServers": {"files": tables["mcpServers"]["files"]}}) as client,
    ):
        client.submit("Read the text file a, and write it to b with more").wait(timeout=60)
    assert re.search(r"- read_text_file\(.*\).* Returns \{content: string\}", model.requests[0].text)
    assert "puts all of ${a} in a text, as JSON. Its fields are: content" in model.requests[1].text
    assert (tmp_path / "b").read_text() == "hi\nmore"
