"""Every strategy gives its answer, keeps to its budgets and stops when it is cancelled."""

import threading
from collections import Counter

import pytest

from tests.strategies import scripts
from tests.strategies.scripts import CASES
from tests.support.waiting import until

MORE_TOOLS = scripts.TOOLS
SETTINGS = {"tables": {"models": {"scripted": {"prices": {"input": 1000, "output": 1000}}}}}

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def at_rest(handle):
    """The ended goal, once the calls that were under way at its end have been recorded."""
    handle.wait(60)
    until(lambda: all(step.status != "in_progress" for step in handle.get().steps), "steps to stop")
    return handle.get()


@every_case
def test_it_gives_its_answer_with_no_call_to_spare(stage, case):
    stage.script(**case.roles)
    goal = stage.client.submit(**case.fields).wait(60)
    assert (goal.status, goal.answer, goal.replans) == ("completed", case.answer, 0)
    assert goal.usage.model_calls == len(stage.calls(goal)) == case.calls


@every_case
def test_it_stops_at_max_model_calls_and_a_retry_pays_for_nothing_twice(stage, case):
    stage.script(**case.roles)
    handle = stage.client.submit(**case.fields, max_model_calls=case.calls // 2)
    goal = at_rest(handle)
    assert (goal.status, goal.error_code, goal.replans) == ("failed", "budget_exhausted", 0)
    assert len(stage.calls(goal)) == case.calls // 2
    handle.retry(max_model_calls=case.calls)
    assert (handle.wait(60).answer, len(stage.calls(goal))) == (case.answer, case.calls)


@every_case
@pytest.mark.parametrize("budget", ["max_tokens", "max_cost"])
def test_it_stays_within_tokens_and_cost(stage, case, budget):
    stage.script(**case.roles)
    tokens = 1000 if case.calls > 5 else 600
    goal = at_rest(stage.client.submit(**case.fields, **{budget: tokens / (1000 if "cost" in budget else 1)}))
    assert (goal.status, goal.error_code) == ("failed", "budget_exhausted")
    assert goal.usage.prompt_tokens + goal.usage.completion_tokens <= tokens


@every_case
def test_cancel_stops_it_midway_and_a_retry_goes_on_from_there(stage, case):
    seen, reached, cancelled = Counter(), threading.Event(), threading.Event()
    lock = threading.Lock()

    def reply(request):
        with lock:
            seen["calls"] += 1
            late = seen["calls"] >= max(case.calls // 2, 2)
        if late:
            reached.set()
            assert cancelled.wait(60)
        return case.reply(request)

    stage.script(**dict.fromkeys(case.roles, reply))
    # One step at a time, so that the held call is the only one under way.
    handle = stage.client.submit(**case.fields, max_parallel=1)
    assert reached.wait(60)
    handle.cancel()
    before = seen["calls"]
    cancelled.set()
    goal = at_rest(handle)
    assert (goal.status, goal.answer) == ("cancelled", None)
    assert seen["calls"] == before < case.calls
    handle.retry()
    assert (handle.wait(60).answer, seen["calls"]) == (case.answer, case.calls)


@every_case
def test_a_redone_step_is_split_up_anew(stage, case):
    stage.script(**case.roles)
    handle = stage.client.submit(**case.fields)
    first = handle.wait(60)
    whole = next((step.parent for step in first.steps if step.parent), first.steps[0].id)
    handle.retry(whole)
    second = handle.wait(60)
    assert (second.answer, second.partial) == (case.answer, first.partial)
    assert [(step.id, step.status) for step in second.steps] == [(s.id, s.status) for s in first.steps]
    redone = [step for step in second.steps if whole in (step.id, step.parent)]
    assert all(step.started_at >= first.finished_at for step in redone)
