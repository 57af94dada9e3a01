"""How long a command takes, from starting Python to its exit."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.speed.measures.measure import Measure, Row, medians
from bench.speed.options import Options
from bench.speed.stamps import StampFile
from bench.speed.systems import goalq_tools
from bench.speed.systems.system import RunFailed, clean_environment
from goalq.testing import ScriptedModel
from tests.support.fleet import ROOT

_GOALQ = ["-m", "goalq_api"]
COMMANDS = {
    "import": ["-c", "import goalq"],
    "client": ["-c", "from goalq import Client"],
    "help": [*_GOALQ, "--help"],
    "tool": [*_GOALQ, "run", "--plan", "plan.json", "--tools", goalq_tools.__name__],
    "task": [*_GOALQ, "run", "Say that it is done."],
}
_TOOL_PLAN = {
    "goal": "Do one step.",
    "steps": [{"id": "a", "tool": "work", "args": {"run": "one", "step": "a", "seconds": 0}}],
}
_TASK_PLAN = {"steps": [{"id": "a", "task": "Say that it is done."}]}


def start_up(name: str, options: Options) -> Row:
    with scripted_model() as model:
        # The first run, which may have bytecode to compile, is left out.
        runs = [{"seconds": run_once(COMMANDS[name], model)} for _ in range(1 + options.runs(5))]
    return medians(runs[1:])


def scripted_model() -> ScriptedModel:
    return ScriptedModel(planner=_TASK_PLAN, step="It is done.")


def run_once(arguments: list[str], model: ScriptedModel, tree: Path = ROOT) -> float:
    """The seconds that a command takes, with goalq's packages taken from `tree`."""
    with tempfile.TemporaryDirectory(prefix="speed-") as folder:
        Path(folder, "plan.json").write_text(json.dumps(_TOOL_PLAN), encoding="utf-8")
        env = clean_environment() | model.env | StampFile(Path(folder)).env | {"GOALQ_HOME": f"{folder}/home"}
        # With this set, every run would compile every module again.
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        env["PYTHONPATH"] = os.pathsep.join(str(tree / part) for part in ("", "planner", "workers", "api"))
        start = time.monotonic()
        ended = subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=env, capture_output=True, text=True, timeout=60
        )
        seconds = time.monotonic() - start
    if ended.returncode:
        raise RunFailed(f"It exited with {ended.returncode}: {ended.stderr[-600:]}")
    return seconds


START_UP = Measure(
    "Start-up, with a new embedded Redis for each `goalq run`",
    start_up,
    {
        "import": "`import goalq`",
        "client": "`from goalq import Client`",
        "help": "`goalq --help`",
        "tool": "`goalq run`, a given plan of one tool step",
        "task": "`goalq run`, one task step planned and done by an instant scripted model",
    },
    {"seconds": ("seconds", ".2f")},
)
