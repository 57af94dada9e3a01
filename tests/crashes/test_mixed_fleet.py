"""Workers with different tools share a queue."""

import pytest

from goalq.testing import call
from tests.crashes import versioned_tools
from tests.crashes.harness import open_site
from tests.support.waiting import until

ORDER = {"order": "1"}
# In this format a worker logs how each job left it.
LOG = {"GOALQ_LOG_FORMAT": "json"}


def _turns(request):
    return request.observations[0] if request.turn else call("pay_status", **ORDER)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with open_site(tmp_path_factory.mktemp("mixed"), versioned_tools, _turns) as site:
        workers = [site.fleet.start(env={versioned_tools.VARIABLE: n, **LOG}, wait=False) for n in (1, 2)]
        for worker in workers:
            worker.wait_until_ready()
        yield site


def _step(tool, id="it", **args):
    return {"id": id, "tool": tool, "args": ORDER | args}


def _pauses(site, handle):
    lines = [line for worker in site.fleet.workers for line in worker.log().splitlines()]
    return [line for line in lines if handle.id in line and "paused" in line]


@pytest.mark.parametrize(
    ("steps", "fields", "count"),
    [
        ([_step("pay_status")], {}, 40),
        ([_step("pay", currency="EUR")], {}, 8),
        ([_step("fax", "old"), _step("pay_status") | {"depends_on": ["old"]}], {}, 8),
        ([{"id": "it", "task": "Look", "agent": "auditor"}], {}, 8),
        ([{"id": "it", "task": "Look"}], {"tools": ["pay_status"]}, 8),
    ],
    ids=["a new tool", "a new argument", "a tool of each", "a new agent", "a goal's tools"],
)
def test_every_step_finds_the_worker_that_can_run_it(site, steps, fields, count):
    goals = [handle.wait(60) for handle in [site.submit(*steps, **fields) for _ in range(count)]]
    assert [(goal.error, goal.step("it").result) for goal in goals] == [(None, "version 2")] * count
    assert {goal.step("it").attempts for goal in goals} == {1}


def test_a_typo_fails_without_waiting(site):
    handle = site.submit(_step("chrage"))
    assert "Did you mean 'charge'?" in handle.wait(60).error
    assert _pauses(site, handle) == []


def test_arguments_that_fit_no_version_fail(site):
    assert "'colour' is unknown" in site.submit(_step("pay", colour="red")).wait(60).error


def test_a_plan_for_a_tool_that_nobody_has_shows_why_it_waits_and_then_fails(site):
    handle = site.submit(_step("translate"))
    assert until(lambda: handle.get().plan_waits_for) == "a worker that has the tool 'translate'"
    assert "unknown tool 'translate'" in handle.wait(60).error
    assert _pauses(site, handle)
