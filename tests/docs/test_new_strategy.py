"""The manual's new strategy works in a copy of the code that has only its file and its name added."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

from goalq.plan import Strategy
from goalq.testing import ScriptedModel
from goalq_planner.strategies.registry import definitions

ROOT = Path(__file__).parents[2]
ANSWERS = {"vote:attempt0": "390", "vote:attempt1": "391", "vote:attempt2": "391"}


def test_each_name_has_a_definition():
    assert set(get_args(Strategy)) == set(definitions())


def test_a_new_strategy_is_one_file_and_one_name(tmp_path, redis_url):
    for package in ("goalq", "planner/goalq_planner"):
        shutil.copytree(ROOT / package, tmp_path / "copy" / Path(package).name)
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    (tmp_path / "copy/goalq_planner/strategies/vote.py").write_text(
        re.search(r"```py\n(.*?)```", page, re.S)[1]
    )
    models = tmp_path / "copy/goalq/plan/models.py"
    models.write_text(models.read_text().replace("Strategy = Literal[", 'Strategy = Literal["vote", '))
    with ScriptedModel(step=lambda request: ANSWERS[request.step]) as model:
        ran = subprocess.run(
            [sys.executable, "-m", "goalq_api", "run", "What is 17 times 23?", "--strategy", "vote"],
            env=os.environ | model.env | {"PYTHONPATH": str(tmp_path / "copy"), "GOALQ_REDIS_URL": redis_url},
            capture_output=True,
            text=True,
            timeout=90,
        )
    assert (ran.returncode, ran.stdout.strip()) == (0, "391"), ran.stderr
