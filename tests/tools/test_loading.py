import subprocess
import sys
from pathlib import Path

import pytest

from goalq.errors import SetupError
from goalq.settings import Settings
from goalq.tools.tool import tool
from goalq_workers.tools.loading import load_toolbox

HEAD = "from goalq.tools.tool import tool\n"
PRICE = HEAD + "@tool\ndef price(): return 4\n"


@pytest.fixture(autouse=True)
def forget_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def load(*sources, extra=(), **settings):
    with load_toolbox(Settings(tools=sources, **settings), extra) as toolbox:
        return toolbox


def test_a_source_that_is_reached_three_ways_runs_once():
    write("shop.py", PRICE)
    write("more/extras.py", "from shop import price\nfrom beside import hook")
    write("more/beside.py", "from goalq.tools.hooks import *\nhook = on_worker_start(lambda: None)")
    toolbox = load("shop", "shop.py", "more/extras.py")
    assert (list(toolbox.tools), len(toolbox.start_hooks)) == (
        ["price", "calculator", "clock", "read_table"],
        1,
    )


def test_a_file_in_a_package_can_import_relatively():
    write("src/store/__init__.py", "")
    write("src/store/prices.py", PRICE)
    write("src/store/offered.py", "from .prices import price")
    assert load("src/store/offered.py").tools["price"]() == 4


def test_files_may_share_a_name_with_each_other_and_the_standard_library():
    write("a/email.py", PRICE)
    write("b/email.py", PRICE.replace("price", "cost"))
    assert {"price", "cost"} < load("a/email.py", "b/email.py").tools.keys()


@pytest.mark.parametrize(
    ("source", "text", "words"),
    [
        ("absent.py", "", "no such .py file"),
        ("absent", "", "No module named 'absent'"),
        ("shop.py", "x = 1", "has no tools"),
        ("shop.py", "\ndef (", r"SyntaxError.*shop\.py, line 2"),
        ("shop", "\nimport absent", r"'absent'.*shop\.py, line 2"),
        ("shop.py", "import sys; sys.exit(1)", r"SystemExit.*line 1"),
        ("shop.py", HEAD + "@tool(effect='x')\ndef f(): ...", r"'effect'.*shop\.py, line 2"),
        ("shop.py", PRICE.replace("price", "give_up"), "reserved"),
    ],
)
def test_bad_sources(source, text, words):
    write("shop.py", text)
    with pytest.raises(SetupError, match=words):
        load(source)


def test_a_users_tool_wins_over_a_builtin():
    mine = tool(lambda: "noon", name="clock")
    assert load(extra=[mine]).tools["clock"] is mine


def test_agents_and_limits_from_the_config():
    tables = {"agents": {"clerk": {"tools": ["clock"]}}, "tool_limits": {"clock": {"max_concurrency": 2}}}
    toolbox = load(tables=tables)
    assert (toolbox.agents["clerk"].tools, toolbox.tools["clock"].max_concurrency) == (("clock",), 2)
    assert load().tools["clock"].max_concurrency is None
    with pytest.raises(SetupError, match=r"agents\.clerk\.tool:"):
        load(tables={"agents": {"clerk": {"tool": []}}})


def test_loading_leaves_heavy_libraries_alone():
    code = (
        "import sys, goalq_workers.tools.loading; print({'mcp', 'jsonschema', 'httpx2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
