import pytest

import goalq
from goalq.testing import Raw, call
from goalq_workers.job.model_calls import model_call
from tests.workers.harness import done, step, task

SETTINGS = {
    "tables": {"models": {"scripted": {"prices": {"input": 1000, "output": 2000, "currency": "CNY"}}}},
}
MORE_TOOLS = (goalq.Agent(name="unpriced", model="a-model-of-our-own"),)
FIFTY = [task(f"s{index}") for index in range(50)]


def verbose(request):
    """Uses every completion token that it is allowed."""
    usage = {"prompt_tokens": len(request.text) // 4, "completion_tokens": request.body["max_tokens"]}
    message = {"role": "assistant", "content": "done"}
    return Raw(body={"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})


def test_fifty_parallel_steps_make_at_most_ten_calls_and_a_retry_repeats_none(stage):
    stage.script(step="done", answer="all done")
    handle = stage.submit(*FIFTY, max_model_calls=10)
    goal = handle.wait(60)
    assert (goal.status, goal.error_code, len(stage.calls(goal))) == ("failed", "budget_exhausted", 10)
    assert "max_model_calls of 10" in goal.error
    assert [report.status for report in goal.steps].count("completed") == 10
    handle.retry(max_model_calls=51)
    goal = handle.wait(60)
    assert (goal.answer, goal.usage.model_calls, len(stage.calls(goal))) == ("all done", 51, 51)


def test_parallel_steps_cannot_overshoot_max_tokens(stage):
    stage.script(step=verbose)
    goal = stage.run(*FIFTY[:20], max_tokens=20_000)
    assert goal.error_code == "budget_exhausted"
    assert 18_000 < goal.usage.prompt_tokens + goal.usage.completion_tokens <= 20_000


def test_parallel_steps_cannot_overshoot_max_cost(stage):
    stage.script(step=verbose)
    goal = stage.run(*FIFTY[:20], max_cost=30)
    assert (goal.error_code, goal.usage.currency) == ("budget_exhausted", "CNY")
    assert 27 < goal.usage.cost <= 30
    assert sum(report.usage.cost or 0 for report in goal.steps) == pytest.approx(goal.usage.cost)


def test_reservations_that_go_unused_do_not_fail_a_goal_that_fits(stage):
    stage.script(step="done", answer="all done")
    assert stage.run(*FIFTY[:6], max_tokens=8000).status == "completed"


def test_max_cost_with_an_unknown_price_is_refused_before_any_call(stage):
    goal = stage.run(task("a", agent="unpriced"), max_cost=1)
    assert (goal.status, goal.error_code, stage.calls(goal)) == ("failed", "unknown_price", [])


def test_a_step_stopped_by_its_budget_resumes_where_it_was(stage):
    stage.script(step=lambda request: "done" if request.turn else call("email", to="a"))
    handle = stage.submit(task("a"), max_model_calls=1)
    assert handle.wait(60).status == "failed"
    with pytest.raises(goalq.InvalidInput, match="max_calls"):
        handle.retry(max_calls=5)
    handle.retry(max_model_calls=2)
    assert (handle.wait(60).answer, done(handle), len(stage.calls(handle))) == ("done", ["email a"], 2)


def test_a_refused_call_costs_neither_budget_nor_an_attempt(stage):
    replies = [Raw(429, {"error": {"message": "slow down"}}, {"Retry-After": "0.1"}), Raw(503, {}), "done"]
    stage.script(step=lambda request: replies.pop(0))
    goal = stage.run(task("a"), max_model_calls=1)
    assert (goal.answer, goal.step("a").attempts, goal.usage.model_calls) == ("done", 1, 1)


@pytest.mark.parametrize(
    "refusal",
    [
        Raw(429, {"error": {"code": "insufficient_quota", "message": "You exceeded your current quota"}}),
        Raw(401, {"error": {"message": "Incorrect API key provided: sk-scripted-key"}}),
    ],
)
def test_a_goal_parked_on_its_provider_shows_why_and_goes_on_after_retry(stage, refusal):
    stage.script(step=refusal)
    handle = stage.submit(task("a"), step("b", after="a"))
    (wait,) = handle.wait(60).waiting
    assert (wait.kind, len(stage.calls(handle))) == ("provider", 1)
    assert "sk-scripted-key" not in wait.reason
    stage.script(step="done")
    handle.retry()
    assert handle.wait(60).status == "completed"


def test_a_long_outage_shows_as_a_wait_and_ends_by_itself(stage, monkeypatch):
    monkeypatch.setattr(model_call, "OUTAGES_BEFORE_WAITING", 1)
    monkeypatch.setattr(model_call, "OUTAGE_RECHECK_SECONDS", 0.2)
    replies = [Raw(503, {}), Raw(503, {}), "done"]
    stage.script(step=lambda request: replies.pop(0))
    types = [event.type for event in stage.submit(task("a")).events(timeout=60)]
    assert (types.count("goal.waiting"), types[-1]) == (1, "goal.completed")


def test_an_unknown_price_is_found_before_a_tool_step_has_its_effect(stage):
    mail = step("mail", "email", args={"to": "al"})
    handle = stage.submit(mail, task("a", ["mail"], agent="unpriced"), max_cost=1)
    goal = handle.wait(60)
    assert (goal.error_code, "a-model-of-our-own" in goal.error, done(handle)) == ("unknown_price", True, [])


def test_replies_without_usage_are_estimated_and_still_exhaust_max_tokens(stage):
    reply = Raw(body={"choices": [{"message": {"content": "word " * 400}, "finish_reason": "stop"}]})
    stage.script(step=reply)
    chain = [task(f"s{index}", [f"s{index - 1}"] if index else []) for index in range(30)]
    goal = stage.run(*chain, max_tokens=6000)
    assert (goal.error_code, goal.usage.estimated) == ("budget_exhausted", True)
    assert 0 < goal.usage.prompt_tokens + goal.usage.completion_tokens <= 6000


def test_a_goal_whose_wait_for_quota_was_rejected_can_be_retried(stage):
    stage.script(planner=Raw(429, {"error": {"code": "insufficient_quota", "message": "No quota"}}))
    handle = stage.client.submit("Go")
    (wait,) = handle.wait(60).waiting
    handle.reject(wait.id, "not now")
    assert handle.wait(60).error_code == "rejected"
    stage.script(planner={"steps": [step("a", args={"value": 1})]})
    handle.retry()
    assert handle.wait(60).answer == 1
