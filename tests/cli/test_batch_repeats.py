"""The batch commands repeat a row or an unsafe call only when they are told to."""

import json

from goalq import current_call, tool
from tests.workers.conftest import shared_stage, stage  # noqa: F401
from tests.workers.harness import step

charged = []


@tool
def charge(name: str):
    """Take the money, and then fail."""
    charged.append((name, current_call().secrets["TOKEN"]))
    raise ValueError("The receipt was not printed.")


MORE_TOOLS = (charge,)


def test_a_retry_and_a_mended_file_need_consent(stage, goalq, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TOKEN", "t0ken")
    rows, plan = tmp_path / "rows.csv", tmp_path / "plan.json"
    plan.write_text(json.dumps([step("pay", "charge", args={"name": "${params.name}"})]))
    flags = "--secret", "TOKEN", "--redis-url", stage.redis.url

    def submit(text, *more):
        rows.write_text(text)
        return goalq("batch", "submit", rows, "--plan", plan, "--max-replans", 0, *flags, *more)

    batch = stage.client.batch(submit("name\nal\n").out.strip())
    batch.wait(60)
    unasked = goalq("batch", "retry", batch.id, *flags)
    assert (unasked.status, len(charged)) == (2, 1) and "row 1, pay: charge(" in unasked.out
    assert goalq("batch", "retry", batch.id, "--yes", *flags).status == 0
    batch.wait(60)

    refused = submit("name\nal\nbo\n")
    assert refused.status == 2 and f"2: goal {batch.id}-1" in refused.err
    stage.client.batch(submit("name\nal\nbo\n", "--repeated-rows", "skip").out.strip()).wait(60)
    assert charged == [(name, "t0ken") for name in ("al", "al", "bo")]
