"""The figures so far, by measure and row, each with the machine and the commit that gave it."""

import json
import os
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import psutil
from pydantic import TypeAdapter, ValidationError

from bench.speed.measures.measure import Row
from bench.speed.options import syncs
from tests.support.fleet import ROOT
from tests.support.redis_server import server_program

Results = dict[str, dict[str, Row]]

_RESULTS = TypeAdapter(Results)
_PACKAGES = ("celery", "temporalio", "dbos", "langgraph")


def load(file: Path | None) -> Results:
    try:
        return _RESULTS.validate_json(file.read_bytes()) if file and file.exists() else {}
    except ValidationError:
        raise ValueError(f"{file} is not a file of this benchmark's figures") from None


def merge(file: Path, measure: str, name: str, row: Row) -> None:
    results = load(file)
    results.setdefault(measure, {})[name] = row
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".part")
    draft.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    draft.replace(file)


def circumstances() -> Row:
    """Taken just before a row, while none of the benchmark's own processes runs."""
    return {
        "hardware": _hardware(),
        "software": _software(),
        "commit": _output("git", "-C", str(ROOT), "rev-parse", "--short", "HEAD"),
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
        "synced": syncs(),
        "busy_percent": psutil.cpu_percent(0.2),
    }


@cache
def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(models, platform.processor() or platform.machine())
    gigabytes = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {processor}, {gigabytes:.0f} GB, {platform.system()}"


@cache
def _software() -> list[str]:
    installed = {package.name: package.version for package in distributions()}
    redis = _output(server_program(), "--version").partition("v=")[2].partition(" ")[0]
    temporal = _output("temporal", "--version").partition("Server ")[2].partition(",")[0]
    versions = {"Python": platform.python_version(), "Redis": redis, "Temporal server": temporal}
    versions |= {name: installed.get(name, "") for name in _PACKAGES}
    return [f"{name} {version}" for name, version in versions.items() if version]


def _output(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stdout.strip()
