"""Templates on a real worker. A role with no script fails the test, so none of these calls a planner."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

import goalq
from tests.support.waiting import until
from tests.workers.harness import done, step, task

SETTINGS = {}
GREET = {
    "goal": "Greet ${params.who}",
    "params": {"who": "string"},
    "steps": [
        step("name", args={"value": "${params.who}"}),
        step("mail", "email", args={"to": "${name}@example.com"}),
    ],
}


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    SETTINGS["templates"] = folder = tmp_path_factory.mktemp("templates")
    (folder / "问候.json").write_text(json.dumps(GREET), encoding="utf-8")
    return folder


def uses(id, template, **fields):
    return {"id": id, "template": template, **fields}


def run(client, *steps, **fields):
    return client.submit(plan=list(steps), max_replans=0, **fields).wait(60)


def test_a_saved_template_runs_with_no_model_and_is_its_tenants_alone(client, stage):
    client.save_template("greet", GREET)
    goal = client.submit(template="greet", params={"who": "li"}).wait(60)
    assert (goal.goal, goal.answer, stage.calls(goal)) == ("Greet li", "sent to li@example.com", [])
    assert [template.name for template in client.list_templates()] == ["greet", "问候"]
    with pytest.raises(goalq.InvalidInput, match="no template 'greet'"):
        stage.client.submit(template="greet", params={"who": "li"})
    with pytest.raises(goalq.InvalidInput, match="needs a value for 'who'"):
        client.submit(template="greet")
    client.remove_template("greet")
    with pytest.raises(goalq.NotFound):
        client.get_template("greet")
    with pytest.raises(goalq.Conflict, match="is a file"):
        client.remove_template("问候")


def test_a_submitter_without_the_folder_leaves_it_to_the_worker(stage):
    async def submit(name):
        async with goalq.AsyncClient(stage.redis.url) as client:
            assert await client.list_templates() == []
            return await (await client.submit(template=name, params={"who": "王"})).wait(60)

    assert asyncio.run(submit("问候")).answer == "sent to 王@example.com"
    assert asyncio.run(submit("absent")).error_code == "unknown_template"


def test_a_second_submission_finds_its_goal_though_the_template_has_changed(client):
    client.save_template("greet", GREET)
    first = client.submit(template="greet", params={"who": "li"}, idempotency_key="k")
    client.save_template("greet", GREET | {"goal": "Say hello"})
    assert client.submit(template="greet", params={"who": "li"}, idempotency_key="k").id == first.id


def test_a_schedule_fires_a_saved_template_or_a_file(client):
    client.save_template("greet", GREET)
    with pytest.raises(goalq.InvalidInput, match="needs a value"):
        client.schedule(template="greet", cron="0 9 * * *")
    soon = datetime.now(UTC) + timedelta(seconds=1)
    made = [client.schedule(template=name, params={"who": "li"}, at=soon) for name in ("greet", "问候")]
    for schedule in made:
        assert "plan" not in schedule.goal
        until(lambda id=schedule.id: client.get_schedule(id).last_goal, "the schedule to fire")
        goal = client.handle(client.get_schedule(schedule.id).last_goal).wait(60)
        assert (goal.goal, goal.answer, goal.usage.model_calls) == ("Greet li", "sent to li@example.com", 0)


def test_a_template_is_a_step_for_each_item_of_a_parameter(client):
    every = uses("all", "问候", for_each="${params.names}", args={"who": "${item}"})
    client.save_template("everyone", {"params": {"names": "array"}, "steps": [every]})
    goal = run(
        client,
        step("names", args={"value": ["li", "${$}{names}"]}),
        uses("outer", "everyone", args={"names": "${names}"}),
        step("last", args={"value": "${outer}"}),
    )
    assert goal.answer == ["sent to li@example.com", "sent to ${names}@example.com"], goal.error
    direct = client.submit(template="everyone", params={"names": ["wu"]}).wait(60)
    client.save_template("again", goal_id=direct.id, params={"people": ["wu"]})
    assert client.submit(template="again", params={"people": ["ma"]}).wait(60).answer == [
        "sent to ma@example.com"
    ]


def test_a_template_step_keeps_approvals_fallbacks_and_its_goal(client, stage):
    stage.script(step="noted")
    spare = {"tool": "echo", "args": {"value": "${note} ${params.x}"}}
    steps = [task("note"), step("try", "fail", ["note"], fallback=spare)]
    client.save_template("inner", {"goal": "Look after ${params.x}", "params": ["x"], "steps": steps})
    handle = client.submit(plan=[uses("t", "inner", args={"x": "茶"}, approval=True)])
    assert [wait.step for wait in handle.wait(60).waiting] == ["t"] and stage.calls(handle) == []
    handle.approve("t")
    assert handle.wait(60).answer == "noted 茶"
    assert "Look after 茶" in stage.calls(handle, "step")[0].text


@pytest.mark.parametrize(
    ("bad", "fields", "words"),
    [
        (uses("t", "问侯候"), {}, "no template"),
        (uses("t", "问候", args={"whom": "${first}"}), {}, "Did you mean 'who'?"),
        (uses("t", "loop"), {}, "loop -> loop"),
        (uses("t", "问候", args={"who": "x"}), {"tools": ["echo"]}, "unknown tool 'email'"),
    ],
)
def test_a_bad_template_step_fails_the_goal_before_any_step_runs(client, bad, fields, words):
    client.save_template("loop", [uses("again", "loop")])
    goal = run(client, step("first"), bad | {"depends_on": "first"}, **fields)
    assert goal.error_code == "invalid_plan" and words in goal.error and done(goal) == []


def test_a_failure_inside_a_template_is_replanned(client, stage):
    stage.script(replanner={"steps": [step("t:a", args={"value": "mended"})]})
    client.save_template("shaky", [step("a", "fail"), step("b", args={"value": "${a}!"})])
    assert client.submit(plan=[uses("t", "shaky")]).wait(60).answer == "mended!"


def test_a_finished_goal_is_saved_with_its_repairs_and_its_expansions(client, stage):
    coarse = task("deliver", ["who"], expand=True, approval=True)
    parts = [step("mail", "email", args={"to": "li"}), step("say", args={"value": "${mail}, ${who}"})]
    stage.script(
        planner=lambda request: {"steps": parts},
        replanner={"steps": [step("who", args={"value": "dear li"})]},
    )
    handle = client.submit("Write to li", plan=[step("who", "fail"), coarse])
    assert handle.wait(60).status == "waiting"
    with pytest.raises(goalq.Conflict, match="Only a completed goal"):
        client.save_template("write", goal_id=handle.id)
    handle.approve("deliver")
    assert handle.wait(60).answer == "sent to li, dear li"
    with pytest.raises(goalq.NotFound):
        stage.client.save_template("write", goal_id=handle.id)

    client.save_template("write", goal_id=handle.id, params={"name": "li"})
    again = client.submit(template="write", params={"name": "王"})
    (wait,) = again.wait(60).waiting
    assert wait.args == {"to": "王"} and done(again) == ["echo"]
    again.approve(wait.id)
    goal = again.wait(60)
    assert (goal.goal, goal.answer, stage.calls(goal)) == ("Write to 王", "sent to 王, dear 王", [])


def test_the_saved_children_of_an_optional_step_do_not_go_on_past_a_failure(client, stage):
    parts = [step("find", "fail", args={"times": 0}), step("mail", "email", args={"to": "${find}"})]
    stage.script(planner={"steps": parts})
    first = client.submit("Tell them", plan=[task("tell", expand=True, optional=True)]).wait(60)
    client.save_template("tell", goal_id=first.id, params={"failures": 0})
    goal = client.submit(template="tell", params={"failures": 99}, max_replans=0).wait(60)
    assert (first.answer, goal.status, set(done(goal))) == ("sent to recovered", "failed", {"fail"})


def test_a_replanner_cannot_go_round_a_template_steps_approval(client, stage):
    stage.script(replanner={"steps": [step("t", "email", args={"to": "li"})]})
    handle = client.submit(plan=[uses("t", "问候", args={"who": "li"}, approval=True)])
    handle.wait(60)
    handle.reject("t")
    assert [wait.tool for wait in handle.wait(60).waiting] == ["email"] and done(handle) == []
