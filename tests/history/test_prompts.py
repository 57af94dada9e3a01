"""What is recorded is what the model was sent, and it is stored once."""

import json

import pytest

from goalq import NotFound, redis_keys
from goalq.testing import Raw, ScriptedModel, call
from tests.http.harness import OTHER, ok
from tests.workers.harness import step, task


def stored_bytes(stage, goal):
    fields = stage.redis.client.hgetall(redis_keys.key("prompts", goal.id))
    return sum(len(name) + len(value.encode()) for name, value in fields.items())


def size(prompt):
    return len(
        json.dumps([prompt.messages, prompt.tools], ensure_ascii=False, separators=(",", ":")).encode()
    )


def assert_as_sent(stage, goal, name, role):
    recorded, sent = stage.client.handle(goal.id).prompts(name), stage.calls(goal, role)
    assert [prompt.messages for prompt in recorded] == [request.body["messages"] for request in sent]
    assert [prompt.tools for prompt in recorded] == [
        [tool["function"] for tool in request.body.get("tools", [])] for request in sent
    ]
    assert {(prompt.role, prompt.model) for prompt in recorded} == {(role, ScriptedModel.name)}
    return recorded


def test_every_role_has_its_prompts_in_python_over_http_and_on_the_command_line(stage, site, goalq):
    stage.script(
        planner={"steps": [task("查/询"), task("b"), step("c", "fail")]},
        step=lambda request: "done" if request.turn else call("echo", value="茶"),
        replanner={"steps": [step("c")]},
        answer="All done.",
    )
    handle = stage.client.submit("Look both up", context="Be brief.")
    goal = handle.wait(60)
    for name, role in {"plan": "planner", "replan": "replanner", "answer": "answer"}.items():
        assert_as_sent(stage, goal, name, role)
    prompts = handle.prompts("查/询")
    assert [handle.transcript("查/询")[prompt.entry].type for prompt in prompts] == ["reply", "reply"]
    assert handle.prompts("c") == []
    with pytest.raises(NotFound):
        handle.prompts("absent")

    route = f"/v1/goals/{goal.id}/steps/查%2F询/prompts"
    assert ok(site.get(route))["prompts"] == [prompt.model_dump() for prompt in prompts]
    assert ok(site.get(route, params={"entry": prompts[1].entry}))["prompts"] == [prompts[1].model_dump()]
    assert site.get(route, headers=OTHER).status_code == 404

    shown = goalq("show", goal.id, "--step", "查/询", "--prompts").out
    assert shown.count("Be brief.") == 1
    assert "Call 2: step, to scripted" in shown
    assert 'echo({"value"' in shown
    assert "needs --step" in goalq("show", goal.id, "--prompts").err


def test_steps_named_plan_and_answer_hide_no_prompt(stage, site, goalq):
    stage.script(planner={"steps": [task("plan"), task("answer")]}, step="Done", answer="All done")
    handle = stage.client.submit("Do both")
    handle.wait(60)
    assert [handle.prompts(name)[0].role for name in ("plan", "answer")] == ["step", "step"]
    own = ok(site.get(f"/v1/goals/{handle.id}/prompts"))["prompts"]
    assert [prompt["role"] for prompt in own] == ["planner", "answer"]
    assert "Call 1: planner" in goalq("show", handle.id, "--job", "plan", "--prompts").out
    assert goalq("show", handle.id, "--job", "answer", "--json").json["transcript"][-1]["role"] == "answer"
    assert "--job takes one of" in goalq("show", handle.id, "--job", "planner").err


def test_a_step_whose_id_ends_in_prompts_can_still_be_read(stage, site):
    goal = stage.run(step("a/prompts", args={"value": 1}))
    assert ok(site.get(f"/v1/goals/{goal.id}/steps/a%2Fprompts"))["result"] == 1


@pytest.mark.parametrize(("tool", "turns"), [("echo", 40), ("refund", 8)], ids=["one claim", "resumed"])
def test_a_long_step_stores_little_more_than_its_last_prompt(stage, tool, turns):
    argument = "value" if tool == "echo" else "amount"
    stage.script(step=lambda r: "done" if r.turn == turns - 1 else call(tool, **{argument: 200 + r.turn}))
    handle = stage.submit(task("a"), max_iterations=turns)
    while (goal := handle.wait(60)).waiting:
        handle.approve()
    prompts = assert_as_sent(stage, goal, "a", "step")
    assert len(prompts) == turns
    assert stored_bytes(stage, goal) <= (1.5 if turns == 40 else 2) * size(prompts[-1])


def test_steps_share_their_tools_and_a_long_policy(stage):
    stage.script(step="done", answer="done")
    policy = "\n".join(f"Rule {number}: refund an order of kind {number} in full." for number in range(200))
    goal = stage.run(*(task(f"s{number}") for number in range(10)), context=policy)
    prompt = stage.client.handle(goal.id).prompts("s9")[0]
    assert policy in prompt.messages[-1]["content"]
    assert stored_bytes(stage, goal) < 3 * size(prompt)


def test_a_prompt_that_was_refused_or_shrunk_is_recorded_too(stage):
    too_long = Raw(400, {"error": {"code": "context_length_exceeded", "message": "maximum context length"}})
    replies = iter([call("large", text="x"), too_long, Raw(400, {"error": {"message": "No."}})])
    stage.script(step=lambda _: next(replies))
    goal = stage.run(task("a"), max_replans=0)
    first, long, shrunk = assert_as_sent(stage, goal, "a", "step")
    assert size(first) < size(shrunk) < size(long)


def test_secrets_are_hidden(stage):
    stage.script(step="done")
    key = stage.model.env["OPENAI_API_KEY"]
    goal = stage.run(task("a"), context=f"Use {key} and postgres://app:hunter2@db/shop.")
    [prompt] = stage.client.handle(goal.id).prompts("a")
    assert "Use [redacted] and postgres://app:[redacted]@db/shop." in prompt.messages[-1]["content"]
    assert "hunter2" not in str(stage.redis.client.hgetall(redis_keys.key("prompts", goal.id)))
