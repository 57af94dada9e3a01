import pytest

from goalq.errors import SetupError
from goalq.settings import load_settings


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
