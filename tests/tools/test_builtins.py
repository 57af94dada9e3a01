import os
from datetime import UTC, datetime

import pytest

from goalq.tools.errors import ToolRaised
from goalq_workers.tools.builtin import files
from goalq_workers.tools.builtin.calculator import calculator
from goalq_workers.tools.builtin.clock import clock
from tests.tools.calls import MemoryFiles, invoke


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", 0.3),
        ("2^10 + 1", 1025),
        ("2**100 + 1", 2**100 + 1),
        ("（３＋４）×2÷7", 2),
        ("round(2.675, 2)", 2.68),
        ("round(-2.5)", -3),
        ("sqrt(16) + max([1, 2]) + 7 // 2 % 2", 7.0),
        ("factorial(5) * 2 ** -1", 60),
        ("round(1000 * (1 + 0.05 / 365) ** 3650, 2)", 1648.66),
    ],
)
def test_calculator(expression, value):
    assert repr(calculator(expression)) == repr(value)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("9**9**9", "too large"),
        ("1e999", "too large"),
        ("factorial(1000) * factorial(1000)", "too large"),
        ("factorial(10**9)", "up to 1000"),
        ("round(1, 10**9)", "up to 100"),
        ("1/0", "divides by zero"),
        ("(-8) ** 0.5", "Cannot evaluate"),
        ("5²", r"\*\*"),
        ("open('x')", "use only numbers"),
        ("'a' * 9", "use only numbers"),
        ("1,000 + 1", "use only numbers"),
        ("", "Cannot evaluate"),
        ("-" * 999 + "1", "too deeply"),
        ("1+" * 999, "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_calculator_refuses(expression, words):
    with pytest.raises(ValueError, match=words):
        calculator(expression)


def test_clock():
    before = datetime.now(UTC).replace(microsecond=0)
    time = clock("Asia/Shanghai")["time"]
    assert time.endswith("+08:00")
    assert before <= datetime.fromisoformat(time) <= datetime.now(UTC)
    with pytest.raises(ValueError, match="IANA"):
        clock("Beijing")


@pytest.fixture
def use(tmp_path):
    tools, artifacts = {tool.name: tool for tool in files.file_tools(tmp_path / "work")}, MemoryFiles()
    return lambda tool, **args: invoke(tools[tool], args, files=artifacts)


def test_files_and_artifacts(use):
    use("write_file", path="notes/茶.txt", content="绿茶\r\n")
    use("artifact_to_file", name=use("file_to_artifact", path="notes/茶.txt"))
    assert use("list_files") == ["notes/", "茶.txt"]
    assert use("read_file", path="茶.txt") == "绿茶\r\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_are_recognised(use, tmp_path, encoding):
    (tmp_path / "work/a").write_bytes("价格,4".encode(encoding))
    assert use("read_file", path="a") == "价格,4"


def test_an_unclear_or_wrong_encoding_is_asked_for(use, tmp_path):
    (tmp_path / "work/a").write_bytes("价格,4".encode("gbk"))
    for stated in {}, {"encoding": "utf-8"}:
        with pytest.raises(ToolRaised, match="Give its encoding"):
            use("read_file", path="a", **stated)
    assert use("read_file", path="a", encoding="gbk") == "价格,4"


@pytest.mark.parametrize(
    "path", ["../out/a", "{tmp}/out/a", "folder/a", "link", "dangling", "loop/../link", "../work2"]
)
def test_no_path_leaves_the_workspace(use, tmp_path, path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a").write_text("private")
    for name, target in {"folder": "out", "link": "out/a", "dangling": "out/b", "loop": "work/loop"}.items():
        (tmp_path / "work" / name).symlink_to(tmp_path / target)
    more = {"write_file": {"content": "x"}, "read_file": {}, "list_files": {}, "file_to_artifact": {}}
    for tool, args in more.items():
        with pytest.raises(ToolRaised, match="outside the workspace"):
            use(tool, path=path.format(tmp=tmp_path), **args)
    assert [file.read_text() for file in (tmp_path / "out").iterdir()] == ["private"]


@pytest.mark.parametrize("name", [".env", "goalq.toml"])
def test_goalqs_settings_are_out_of_reach(tmp_path, name):
    (tmp_path / name).write_text("private")
    read_file = files.file_tools(tmp_path)[0]
    with pytest.raises(PermissionError, match="own settings"):
        read_file(name)


def test_reads_and_lists_are_bounded(use, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_READ_BYTES", 4)
    monkeypatch.setattr(files, "MAX_NAMES", 2)
    (tmp_path / "work/big").write_text("12345")
    (tmp_path / "work/image").write_bytes(b"\x89\0")
    os.mkfifo(tmp_path / "work/pipe")
    for path, words in {"big": "larger than", "image": "binary", "pipe": "no file"}.items():
        with pytest.raises(ToolRaised, match=words):
            use("read_file", path=path)
    assert use("list_files") == ["big", "image", "[1 more: use skip=2]"]
    assert use("list_files", skip=2) == ["pipe"]


def test_a_failed_write_leaves_the_old_file(use, monkeypatch):
    def full(_):
        raise OSError("disk full")

    use("write_file", path="a", content="old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolRaised, match="disk full"):
        use("write_file", path="a", content="new")
    assert (use("read_file", path="a"), use("list_files")) == ("old", ["a"])
