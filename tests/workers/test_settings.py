import os
import re
from pathlib import Path

import pytest

from goalq.errors import SetupError
from goalq.settings import TABLES, load_settings
from goalq_workers.tools.loading import load_toolbox


def test_flags_win_over_the_environment_then_dotenv_then_the_toml(tmp_path, monkeypatch):
    names = ["model", "planner_model", "fallback_model", "embedding_model"]
    (tmp_path / "goalq.toml").write_text("".join(f'{name} = "toml"\n' for name in names))
    (tmp_path / ".env").write_text("".join(f"GOALQ_{name.upper()}=dotenv\n" for name in names[:3]))
    for name in names[:2]:
        monkeypatch.setenv(f"GOALQ_{name.upper()}", "environment")
    settings = load_settings(model="flag", planner_model=None)
    assert [getattr(settings, name) for name in names] == ["flag", "environment", "dotenv", "toml"]


def test_another_config_file_must_exist(tmp_path, monkeypatch):
    monkeypatch.setenv("GOALQ_CONFIG", "other.toml")
    with pytest.raises(SetupError, match=r"other\.toml"):
        load_settings()
    (tmp_path / "other.toml").write_text("lease_seconds = 3")
    assert load_settings().lease_seconds == 3


def test_a_bad_value_is_named_by_its_variable(monkeypatch):
    monkeypatch.setenv("GOALQ_LEASE_SECONDS", "1")
    with pytest.raises(SetupError, match="GOALQ_LEASE_SECONDS"):
        load_settings()


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("[tool_limit.refund]", "Did you mean 'tool_limits'"),
        ("[mcp_servers.shop]", "Did you mean 'mcpServers'"),
        ("lease_second = 3", "Did you mean 'lease_seconds'"),
        ("[tool_limits.refund]\nmax_concurency = 1", "Did you mean 'max_concurrency'"),
        ("[tool_limits.refund]\nmodel = 'a'", "Put the setting 'model' above"),
    ],
)
def test_a_misspelt_name_gets_a_suggestion(tmp_path, text, hint):
    (tmp_path / "goalq.toml").write_text(text)
    with pytest.raises(SetupError, match=hint), load_toolbox(load_settings()):
        pass


def test_a_table_of_the_users_own_is_only_mentioned(tmp_path, caplog):
    (tmp_path / "goalq.toml").write_text("[warehouse]\nzone = 1")
    assert load_settings().tables == {"warehouse": {"zone": 1}}
    assert "[warehouse]" in caplog.text


def test_every_table_that_the_code_reads_is_known():
    root = Path(__file__).parents[2]
    sources = [path for folder in ("goalq", "workers", "api") for path in (root / folder).rglob("*.py")]
    read = {name for path in sources for name in re.findall(r'\.table\("(\w+)"', path.read_text("utf-8"))}
    assert read | {"local"} == set(TABLES)


def test_tools_see_dotenv_from_their_import_on(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy() | {"SHOP": "environment"})
    (tmp_path / ".env").write_bytes(
        "\ufeffexport SEARCH_URL='http://搜索'\r\nSHOP=dotenv\r\nBARE\r\n".encode()
    )
    (tmp_path / "searching.py").write_text(
        "import os, goalq\nURL = os.environ['SEARCH_URL']\n"
        "where = goalq.tool(lambda: [URL, os.environ['SHOP']], name='where')"
    )
    settings = load_settings(tools=["searching.py"])
    assert "SEARCH_URL" not in os.environ
    with load_toolbox(settings.model_copy()) as toolbox:
        assert toolbox.tools["where"]() == ["http://搜索", "environment"]
