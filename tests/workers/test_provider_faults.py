"""Whole goals against endpoints that think at length, filter, cut prompts and miscount."""

import random

import pytest

from goalq.testing import Raw, call
from tests.model.strict_openai import StrictOpenAI, api_of
from tests.model.wire import completion, refusal, stream, wire_call
from tests.workers.harness import task

SETTINGS = {"tables": {"models": {"capless": {}, "thinker": {}, "hostile": {}, "gpt-6-luna": {}}}}
OUT_OF_TOKENS = refusal("Could not finish the message because max_tokens or model output limit was reached.")


def cap_of(request):
    return request.body.get("max_tokens") or request.body.get("max_completion_tokens")


def spent(goal):
    return goal.usage.prompt_tokens + goal.usage.completion_tokens


def test_a_planned_goal_on_a_current_openai_model_has_native_tools_and_no_setting(stage):
    replies = {"planner": {"steps": [task("a"), task("b")]}, "answer": "Both sent."}

    def reply(request):
        return replies.get(request.role) or ("sent" if request.turn else call("email", to=request.step))

    openai = StrictOpenAI(reply)
    stage.script(planner=openai, step=openai, answer=openai)
    goal = stage.client.submit("Mail a and b", model="gpt-6-luna", max_tokens=100_000).wait(60)
    second_turns = [request for request in stage.calls(goal, "step") if request.turn]
    assert goal.answer == "Both sent."
    assert [(api_of(request), "email" in request.tools) for request in second_turns] == [
        ("responses", True)
    ] * 2


def test_a_model_that_thinks_for_20000_tokens_completes_and_wastes_one_call_in_all(stage):
    def thinker(request):
        if cap_of(request) < 20_000:
            return completion("", finish="length", usage=(50, cap_of(request)))
        return completion("42", usage=(50, 20_000))

    stage.script(step=thinker)
    goal = stage.run(task("a"), task("b", ["a"]), max_tokens=1_000_000, model="thinker")
    assert (goal.answer, len(stage.calls(goal))) == ("42", 3)


def test_running_out_of_tokens_leaves_the_cap_on_for_this_goal_and_the_next(stage):
    stage.script(
        step=lambda request: OUT_OF_TOKENS if cap_of(request) else completion("a", usage=(100, 30_000))
    )
    for _ in range(2):
        goal = stage.run(task("a"), max_tokens=8000, max_replans=0, model="hostile")
        assert (goal.error_code, spent(goal) <= 8000) == ("budget_exhausted", True)
        assert all(map(cap_of, stage.calls(goal)))


def test_a_budget_that_cannot_be_enforced_stops_the_goal(stage):
    unsupported = refusal("Unsupported parameter: max_tokens, max_completion_tokens")
    stage.script(step=lambda request: unsupported if cap_of(request) else "done")
    goal = stage.run(task("a"), max_tokens=8000, model="capless")
    assert (goal.error_code, goal.replans, spent(goal)) == ("budget_unenforceable", 0, 0)
    assert stage.run(task("a"), model="capless").answer == "done"


@pytest.mark.parametrize(
    "reply", [completion("Step one is", finish="content_filter"), completion(refusal="I cannot help.")]
)
def test_a_filtered_reply_is_named_and_billed_once(stage, reply):
    stage.script(step=reply, planner=reply)
    planned, given = stage.client.submit("Go").wait(60), stage.run(task("a", retries=2), max_replans=0)
    assert (planned.error_code, given.step("a").error_code) == ("content_filter", "content_filter")
    assert [(goal.usage.model_calls, len(stage.calls(goal))) for goal in (planned, given)] == [(1, 1)] * 2


def test_a_retired_model_parks_the_goal(stage):
    stage.script(step=refusal("The supported API model names are deepseek-v4-pro or deepseek-flash."))
    (wait,) = stage.run(task("a")).waiting
    assert (wait.kind, "GOALQ_MODEL" in wait.reason) == ("provider", True)


def test_a_prompt_that_ollama_cut_is_billed_and_shrunk(stage):
    def ollama(request):
        counted = min(len(request.text.split()) + 200, 2048)
        return completion(
            f"read {counted < 2048}", usage=(counted, 2), top={"system_fingerprint": "fp_ollama"}
        )

    stage.script(step=ollama)
    goal = stage.run(task("a"), context="ab " * 4000, tools=[])
    assert (goal.answer, goal.usage.model_calls) == ("read True", len(stage.calls(goal)))
    assert goal.usage.prompt_tokens > 2048


def test_vllms_lower_bound_on_the_prompt_costs_at_most_five_requests(stage):
    def vllm(request):
        cap = cap_of(request) or 0
        if len(request.text) // 4 + cap <= 5120:
            return "done"
        return refusal(
            f"This model's maximum context length is 5120 tokens. However, you requested {cap} output tokens "
            f"and your prompt contains at least {5121 - cap} input tokens."
        )

    stage.script(step=vllm)
    goal = stage.run(task("a"), context="word " * 2400, max_tokens=100_000)
    assert (goal.answer, len(stage.calls(goal)) <= 5) == ("done", True)


@pytest.mark.parametrize("seed", range(6))
def test_whatever_an_endpoint_that_keeps_to_caps_answers_it_bills_no_more_than_the_budget(stage, seed):
    chance, bills = random.Random(seed), []

    def hostile(request):
        prompt, cap = len(request.text) // 4, cap_of(request) or 100_000
        unbilled = [refusal("max_tokens is too large"), refusal("Invalid argument"), refusal("Bad tools")]
        billed = [
            OUT_OF_TOKENS,
            completion("", finish="length", usage=None),
            completion("cut", finish="length", usage=(prompt, cap)),
            completion(tool_calls=[wire_call("{}", name="echo")], usage=(prompt, cap)),
            completion("done", usage={"prompt_tokens": prompt, "total_tokens": prompt + cap}),
            stream({"content": "broken off"}, end=()),
            Raw(body={"choices": [{"error": {"message": "invalid state", "code": 400}}]}),
            refusal("Failed to call a function.", code="tool_use_failed"),
        ]
        reply = chance.choice(unbilled + billed)
        bills.append(prompt + cap if reply in billed else 0)
        return reply

    stage.script(step=hostile, replanner=hostile, answer=hostile)
    goal = stage.run(*(task(f"s{n}", retries=3) for n in range(6)), max_tokens=40_000, model="hostile")
    assert goal.ended
    assert 0 < sum(bills) <= 40_000


def test_an_endpoint_that_ignores_the_cap_overruns_by_one_reply_and_gets_no_other_call(stage):
    stage.script(step=completion(tool_calls=[wire_call("{}", name="echo")], usage=(100, 30_000)))
    goal = stage.run(task("a"), max_tokens=8000)
    assert (goal.error_code, spent(goal), len(stage.calls(goal))) == ("budget_exhausted", 30_100, 1)
