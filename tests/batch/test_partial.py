"""A row with something missing is told from a complete one, by every interface."""

import re

from tests.http.harness import serving
from tests.workers.harness import step


def test_a_partial_row_shows_in_the_exit_status_the_results_and_the_metrics(stage, goalq):
    def batch(*args):
        return goalq("batch", *args, "--redis-url", stage.redis.url)

    plan = [step("a", args={"value": "${params.item}"}), step("b", "fail", optional=True)]
    tolerated = stage.client.submit_batch([{"item": "tea"}], plan=plan)
    assert (tolerated.wait(60).partial, batch("wait", tolerated.id).status) == (1, 0)

    lacking = stage.client.submit_batch(
        [{"item": "tea"}], plan=plan[:1], expect={"calls": ["email"]}, max_replans=0
    )
    assert batch("wait", lacking.id).status == 4
    assert "missing call: email" in batch("results", lacking.id).out
    with serving(stage.redis.url) as site:
        assert re.search(r"^goalq_goals_partial_total\S* 2\.0$", site.get("/metrics").text, re.MULTILINE)
