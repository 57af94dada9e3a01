"""Code steps in templates, batches and commands."""

import json
from pathlib import Path

from tests.cli.conftest import goalq  # noqa: F401
from tests.code.test_steps import code
from tests.workers.conftest import shared_stage, stage  # noqa: F401

# ruff: noqa: F811

TEXT = "twice = name * 2\n[twice, '${params.name}']"
STEP = code("a", TEXT, args={"name": "${params.name}"})
HOSTILE = "'+str(1/0)+'"


def test_a_batch_fills_in_arguments_and_never_code(stage):
    batch = stage.client.submit_batch([{"name": "ab"}, {"name": HOSTILE}], plan=[STEP])
    batch.wait(60)
    assert [row.answer for row in batch.results()] == [[n * 2, "${params.name}"] for n in ("ab", HOSTILE)]


def test_commands_check_save_run_and_show_code(stage, goalq, monkeypatch):
    monkeypatch.setenv("GOALQ_REDIS_URL", stage.client.store.url)
    Path("bad.json").write_text(json.dumps([code("a", "x = 1\nx + nope")]))
    checked = goalq("check", "bad.json")
    assert checked.status == 1 and "line 2" in checked.out + checked.err

    goal = stage.run(code("a", TEXT, args={"name": "kim"}))
    assert "twice = name * 2" in goalq("show", goal.id).out
    assert goalq("template", "save", "double", "--goal", goal.id, "--param", "name=kim").status == 0
    again = stage.client.submit(template="double", params={"name": HOSTILE}).wait(60)
    assert again.answer == [HOSTILE * 2, "${params.name}"]
