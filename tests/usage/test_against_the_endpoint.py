"""Totals agree with what the endpoint says that it billed."""

import threading
from collections import Counter
from pathlib import Path

import pytest

from goalq import Client
from goalq.settings import Settings
from goalq.store import archiving
from goalq.testing import Raw, ScriptedModel
from goalq.testing.scripted_model import protocol
from tests.support.fleet import Fleet
from tests.support.waiting import until
from tests.workers.harness import step, task

CONFIG = """
[usage]
metadata = ["customer"]
[models.scripted]
prices = { input = 1, output = 3, currency = "USD" }
"""


class Endpoint:
    """Refuses the first call of each `busy` step, and never answers the first of a `hang` step."""

    def __init__(self):
        self.log, self.tries = [], Counter()
        self.hanging, self.let_go = threading.Event(), threading.Event()

    def __call__(self, request):
        self.tries[request.goal_id, request.step] += 1
        is_first = self.tries[request.goal_id, request.step] == 1
        if is_first and request.step == "busy":
            return Raw(429, {"error": {"message": "Slow down"}}, {"Retry-After": "0"})
        if is_first and request.step == "hang":
            self.hanging.set()
            self.let_go.wait(120)
            return Raw(500)
        reply = "Done. " * (len(self.log) + 1)
        self.log.append((request.goal_id, protocol._usage(request, {"role": "assistant", "content": reply})))
        return reply

    def billed(self, handle):
        usages = [usage for goal_id, usage in self.log if goal_id == handle.id]
        prompt, completion = (sum(u[f"{kind}_tokens"] for u in usages) for kind in ("prompt", "completion"))
        return len(usages), prompt, completion, pytest.approx((prompt + 3 * completion) / 1e6)


def test_through_a_retry_a_killed_worker_a_killed_redis_and_the_archive(redis_server, tmp_path):
    endpoint, folder = Endpoint(), tmp_path / "fleet"
    folder.mkdir()
    (folder / "goalq.toml").write_text(CONFIG)
    env = {
        "GOALQ_ARCHIVE_URL": tmp_path / "archive",
        "GOALQ_ARCHIVE_AFTER_SECONDS": 0,
        "GOALQ_LEASE_SECONDS": 3,
    }
    with (
        ScriptedModel(step=endpoint, answer=endpoint) as model,
        Fleet(
            redis_server.url, folder, env | model.env, Path(__file__).with_name("tools.py"), forked=True
        ) as fleet,
        Client(redis_server.url, settings=Settings()) as client,
    ):
        worker = fleet.start()
        plan = [task("busy"), step("a", "once_a_file_exists", ["busy"]), task("b", ["a"])]
        retried = client.submit("Go", plan=plan, max_replans=0, metadata={"customer": "retried"})
        assert retried.wait(60).status == "failed"
        until(lambda: archiving.stub_of(client.store, retried.id), "the goal to be archived")

        crashed = client.submit("Go", plan=[task("a"), task("hang", ["a"])], metadata={"customer": "crashed"})
        assert endpoint.hanging.wait(60)
        worker.kill()
        endpoint.let_go.set()
        redis_server.kill()
        redis_server.start()
        fleet.start()
        (folder / "ready").touch()
        retried.retry()
        for handle in (retried, crashed):
            assert handle.wait(60).status == "completed"
            until(lambda: archiving.stub_of(client.store, handle.id), "the goal to be archived")  # noqa: B023

        rows = {row.key: row for row in client.usage("metadata.customer").rows}
        [by_model] = client.usage("model").rows
    for row, handle in ((rows.pop("retried"), retried), (rows.pop("crashed"), crashed)):
        assert (row.model_calls, row.prompt_tokens, row.completion_tokens, row.cost) == endpoint.billed(
            handle
        )
        assert (row.goals, row.failed, row.lost_calls) == (1, 0, handle is crashed)
    assert (rows, by_model.key, by_model.model_calls, by_model.lost_calls) == (
        {},
        "scripted",
        len(endpoint.log),
        1,
    )
