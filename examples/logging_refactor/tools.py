"""Tools that refactor `output/project`, a copy of the sample project."""

import ast
import difflib
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import goalq

PROJECT = Path("output/project")

Level = Literal["debug", "info", "warning", "error"]


@goalq.on_worker_start
def copy_the_sample() -> None:
    if not PROJECT.exists():
        shutil.copytree(Path(__file__).with_name("project"), PROJECT)


@goalq.tool(effect="read")
def find_prints() -> list[dict]:
    """Each print call in the project: its file, its line and its code."""
    return [
        {"file": path.name, "line": node.lineno, "code": ast.unparse(node)}
        for path in sorted(PROJECT.glob("*.py"))
        for node in sorted(_prints(path.read_text(encoding="utf-8")), key=lambda node: node.lineno)
    ]


@goalq.tool(effect="read", retries=0)
def run_tests() -> dict:
    """Run the project's tests. Returns how many passed, and how many lines the code printed."""
    command = [sys.executable, "-B", "-m", "unittest", "check_orders"]
    ran = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=60, check=False)
    if ran.returncode:
        raise RuntimeError(f"The tests fail:\n{ran.stderr}")
    return {"passed": int(re.search(r"Ran (\d+)", ran.stderr)[1]), "printed": len(ran.stdout.splitlines())}


@goalq.tool(effect="read", retries=0)
def preview_changes(levels: list[Level]) -> str:
    """The diff that would turn each print call, in the order found, into logging at that level."""
    lines = []
    for path, new in _rewritten(levels).items():
        old = path.read_text(encoding="utf-8")
        lines += difflib.unified_diff(old.splitlines(True), new.splitlines(True), path.name, path.name, n=0)
    return "".join(lines)


@goalq.tool(approval=True)
def apply_changes(levels: list[Level], diff: str) -> dict:
    """Write the changes. `diff` is their preview, which is what a person approves."""
    if preview_changes(levels) != diff:
        raise goalq.NothingHappened("The changes are no longer those of the diff. Preview them again.")
    changed = _rewritten(levels)
    for path, text in changed.items():
        path.write_text(text, encoding="utf-8")
    return {"files": [path.name for path in changed], "calls": len(levels)}


def _prints(source: str) -> Iterator[ast.Call]:
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return (node for node in calls if getattr(node.func, "id", None) == "print")


def _rewritten(levels: list[Level]) -> dict[Path, str]:
    found, files = find_prints(), {}
    if len(levels) != len(found):
        raise ValueError(f"There are {len(found)} print calls, but {len(levels)} levels.")
    for place, level in zip(found, levels, strict=True):
        path = PROJECT / place["file"]
        lines = files.setdefault(path, path.read_text(encoding="utf-8").splitlines(True))
        lines[place["line"] - 1] = lines[place["line"] - 1].replace("print(", f"log.{level}(", 1)
    return {path: _with_logger(lines) for path, lines in files.items()}


def _with_logger(lines: list[str]) -> str:
    """Each of the sample's modules has a docstring, then any imports, then its code."""
    body = ast.parse("".join(lines)).body
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    lines.insert((imports or body[:1])[-1].end_lineno, "\nlog = logging.getLogger(__name__)\n")
    lines.insert(body[0].end_lineno, "\nimport logging\n")
    return "".join(lines)
