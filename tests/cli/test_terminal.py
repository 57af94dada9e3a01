import io
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from rich.cells import cell_len

from goalq.goal import Goal, StepReport
from goalq_api.cli import COMMANDS, terminal
from goalq_api.cli.views import formatting
from goalq_api.cli.views.live import board


def test_help_loads_nothing_heavy():
    code = "import sys, goalq_api.cli as cli\ntry: cli.main(['--help'])\nfinally: print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "Commands:" in printed
    assert not {"pydantic", "celery", "redis", "openai", "rich"} & set(printed.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(goalq, name):
    ran = goalq(name, "--help")
    assert ran.status == 0 and ran.out.startswith(f"Usage: goalq {name}")


def test_text_cannot_steer_the_terminal():
    assert (
        terminal.escape_controls("[red]茶\x1b[2J\r\x9b\u202e\r\n\tok")
        == "[red]茶\\x1b[2J\\r\\x9b\\u202e\n\tok"
    )


def test_chinese_aligns():
    lines = formatting.table([["step", "status"], ["查询价格", "done"], ["a", "done"]])
    assert [cell_len(line.partition("done")[0]) for line in lines[1:]] == [10, 10]


def test_a_table_is_cut_to_the_terminal_but_not_in_a_pipe(monkeypatch):
    rows = [["id", "goal"], ["a" * 20, "调查" * 30]]
    assert formatting.table(rows, elastic=(1,))[1].endswith("调查" * 30)
    monkeypatch.setattr(terminal, "width", lambda: 41)
    assert formatting.table(rows, elastic=(1,))[1] == "a" * 20 + "  " + "调查" * 4 + "..."


def test_a_large_plan_fits_the_screen_and_shows_what_is_happening():
    statuses = ["completed"] * 200 + ["in_progress", "failed"] + ["pending"] * 98
    steps = [StepReport(id=f"s{n}", task="[bold]调查\x1b" * 40, status=s) for n, s in enumerate(statuses)]
    now = datetime.now(UTC)
    goal = Goal(id="g", goal="调查", status="running", tenant="t", queue="q", created_at=now, steps=steps)
    shown = board(goal, 80, 24).plain
    assert len(shown.splitlines()) < 24 and max(map(cell_len, shown.splitlines())) <= 80
    for part in ("s200  running", "s201  failed", "200 completed", "[bold]调查\\x1b"):
        assert part in shown


def test_a_closed_pipe_and_an_ascii_locale_change_nothing(goalq, store, monkeypatch):
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "goalq_api", "submit", "买茶".encode()]
    ran = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=ascii_locale)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert "买茶" in goalq("list").out


def test_a_person_at_the_terminal_decides_there(goalq, store, tools, plan_file, monkeypatch):
    monkeypatch.setattr(terminal, "is_interactive", lambda: True)
    monkeypatch.setattr(sys, "stdin", io.StringIO('what?\ne\n{oops\ne\n{"amount": 5}\n'))
    plan = plan_file({"id": "pay", "tool": "refund", "args": {"amount": 30}})
    ran = goalq("run", "--plan", plan, "--tools", tools)
    assert (ran.status, ran.out) == (0, "refunded 5\n")


def test_half_an_emoji_can_be_shown(goalq, store, tools, plan_file):
    goal = goalq("run", "--plan", plan_file({"id": "a", "tool": "torn"}), "--tools", tools, "--json").json
    assert goal["answer"] == {"\ud83d": "\ud83d"}
    for flags in ([], ["--json"], ["--step", "a"], ["--step", "a", "--json"]):
        assert "\\ud83d" in goalq("show", goal["id"], *flags).out
