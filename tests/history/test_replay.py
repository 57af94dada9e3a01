"""A replay follows its recording with nothing called, and names the first place where it does not."""

import json
from pathlib import Path

import pytest

from goalq import InvalidInput, tool
from goalq.plan import Patch
from goalq.testing import Raw, ScriptedModel, call, replay
from goalq_api.plan_edit import edit_plan
from tests.history.harness import TOOLS
from tests.http.harness import ok
from tests.workers.harness import held, ledger, release, step, task, until_held, until_status


def instead(new):
    return [new if each.name == new.name else each for each in TOOLS]


@pytest.fixture(scope="module")
def export(shared_stage):
    """A planned goal with parallel steps, a replan, an approval with an edit, and a large result."""
    turns = [call("large", text="x"), call("refund", amount="500"), "refunded"]
    shared_stage.script(
        planner={"steps": [step("look", args={"value": "茶"}), task("pay", ["look"]), step("mail", "fail")]},
        step=lambda request: turns[request.turn],
        replanner={"steps": [step("mail", "email", args={"to": "al"})]},
        answer="Refunded and mailed.",
    )
    handle = shared_stage.client.submit("Refund the tea")
    handle.wait(60)
    handle.approve(args={"amount": 400}, by="ann")
    assert handle.wait(60).answer == "Refunded and mailed."
    return handle.export()


@pytest.mark.parametrize("tools", [(), TOOLS], ids=["stand-ins", "today's tools"])
def test_an_unchanged_goal_replays_with_nothing_called(stage, export, tools):
    before = len(stage.model.requests), sum(map(len, ledger.values()))
    outcome = replay(export, *tools)
    assert outcome
    assert (outcome.goal.answer, outcome.goal.replans) == ("Refunded and mailed.", 1)
    assert ("refund", {"amount": 400}) in [(each.tool, each.args) for each in outcome.calls]
    assert (len(stage.model.requests), sum(map(len, ledger.values()))) == before


def test_a_changed_description_shows_in_the_first_prompt(export):
    @tool
    def email(to: str):
        """Send a letter."""

    outcome = replay(export, *instead(email))
    assert (outcome.difference.kind, outcome.difference.step) == ("prompt", "plan")
    assert any(line.startswith("+") and "Send a letter." in line for line in str(outcome).splitlines())
    assert replay(export, *instead(email), prompts=False)


def test_a_lost_approval_rule_is_a_difference(export):
    @tool
    def refund(amount: int):
        """Pay money back."""

    difference = replay(export, *instead(refund), prompts=False).difference
    assert (difference.step, difference.message) == (
        "pay",
        "calls refund without the approval that it needed.",
    )


def test_a_changed_result_shows_where_it_is_next_used(stage):
    goal = stage.run(step("a", args={"value": 1}), step("b", after=["a"], args={"value": "${a}"}))
    document = stage.client.handle(goal.id).export()
    transcript = document["keys"]["transcript"]["value"]
    transcript["1:s:a"] = transcript["1:s:a"].replace('"result":1', '"result":2')
    difference = replay(document).difference
    assert (difference.step, difference.recorded["args"], difference.replayed["args"]) == (
        "b",
        {"value": 1},
        {"value": 2},
    )


def test_failures_waits_edits_retries_and_follow_ups_replay(stage):
    stage.script(step=Raw(400, {"error": {"message": "No."}}))
    stage.client.signal("paid", {"ok": True})
    steps = (
        step("w", "wait_for", args={"signal": "paid"}),
        step("f", "fail", args={"times": 2}, retries=1),
        task("t"),
    )
    handle = stage.submit(*steps, approve_plan=True, max_replans=0)
    handle.wait(60)
    edit_plan(stage.client, handle.id, Patch.model_validate({"steps": [step("added")]}), None, "ann")
    assert replay(handle.export())
    handle.approve()
    assert handle.wait(60).status == "failed"
    failed = replay(handle.export())
    assert failed
    assert (failed.goal.status, failed.goal.step("t").error_code) == ("failed", "model_refused")

    stage.script(step="done", answer="All done.")
    handle.retry(by="bo")
    assert [(each.action, each.by) for each in handle.wait(60).decisions[::2]] == [
        ("edit", "ann"),
        ("retry", "bo"),
    ]
    retried = replay(handle.export())
    assert retried
    assert retried.goal.answer == "All done."
    assert replay(stage.client.handle(stage.run(task("a"), follows=handle.id).id).export())


def test_a_message_replays_at_the_turn_where_it_was_read(stage):
    stage.script(
        step=lambda r: "done" if r.turn else call("refund", amount=500),
        answer="Noted.",
        replanner={"steps": [step("thanks", after=["b"], args={"value": "Noted."})]},
    )
    handle = stage.submit(task("a"), step("b", "refund", ["a"], args={"amount": 600}))
    for text in ("Be quick.", "Thank you."):
        handle.wait(60)
        handle.send(text)
        handle.approve()
    assert handle.wait(60).answer == "Noted."
    assert replay(handle.export())


def test_a_step_that_ran_while_the_replanner_answered_keeps_its_place(stage):
    def replanner(_):
        release(handle, "slow")
        until_status(handle, "after", "completed")
        return {"steps": [step("price", args={"value": 90})]}

    stage.script(replanner=replanner, answer="Done.")
    after = step("after", after=["slow"], soft_depends_on=["price"], args={"value": "${price}"})
    handle = stage.submit(held("slow"), step("price", "fail"), after, step("last", after=["price"]))
    assert handle.wait(60).step("after").result is None
    assert replay(handle.export())


def test_a_cancelled_goal_replays_as_far_as_it_went(stage):
    handle = stage.submit(step("a"), held("b", ["a"]), step("c", "email", ["b"], args={"to": "al"}))
    until_held(handle, "b")
    handle.cancel("wrong customer", by="ann")
    outcome = replay(handle.export())
    assert outcome
    assert [each.status for each in outcome.goal.steps] == ["completed", "pending", "pending"]
    assert [(each.action, each.by) for each in outcome.recorded.decisions] == [("cancel", "ann")]


def test_another_model_gets_recorded_results_and_makes_no_new_call(export):
    turns = [call("echo", value="茶"), call("email", to="eve"), call("refund", amount=500)]
    script = {"planner": {"steps": [task("all")]}, "answer": "Done."}
    before = sum(map(len, ledger.values()))
    with ScriptedModel(**script, step=lambda r: turns[r.turn] if r.turn < 3 else "Done.") as model:
        outcome = replay(export, *TOOLS, model=model)
    echoed, mailed, refunded = model.calls("step")[-1].observations
    assert (echoed, "It was not made." in mailed, refunded.startswith("400")) == ("茶", True, True)
    assert (outcome.difference.replayed, outcome.goal.answer) == ({"to": "eve"}, "Done.")
    assert sum(map(len, ledger.values())) == before


def test_the_commands_export_and_replay_a_file_however_it_was_saved(stage, site, goalq, export):
    assert goalq("export", export["id"], "-o", "goal.json").status == 0
    text = Path("goal.json").read_text(encoding="utf-8")
    assert json.loads(text) == ok(site.get(f"/v1/goals/{export['id']}/export")) == export
    Path("goal.json").write_text(text, encoding="utf-16", newline="\r\n")
    ran = goalq("replay", "goal.json")
    assert (ran.status, ran.out.splitlines()[0]) == (0, "No difference: the recorded goal is completed.")


def test_an_export_leaves_out_the_webhook(stage):
    handle = stage.submit(step("a"), queue="unserved", webhook="http://127.0.0.1/hook/hunter2")
    assert "hunter2" not in json.dumps(handle.export())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "goalq.goal", "ver', "cut short"),
        ("[]", "not a goal's export"),
        ('{"format": "goalq.goal", "version": 99}', "Upgrade goalq"),
        ('{"format": "goalq.goal", "version": 1, "id": "a", "keys": {}}', "damaged"),
    ],
)
def test_a_bad_file_is_named(text, cause):
    Path("goal.json").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        replay("goal.json")


@pytest.mark.parametrize("first", [task("a"), held("a")])
def test_messages_arrive_where_they_did(stage, first):
    stage.script(
        step=lambda request: "Done" if request.turn else call("hold", gate="a"),
        replanner={"steps": [step("b", "email", ["a"], args={"to": "wang"})]},
    )
    handle = stage.submit(first)
    until_held(handle, "a")
    handle.send("Tell Wang too")
    release(handle, "a")
    assert handle.wait(60).messages[0].read
    assert replay(handle.export()).differences == []


def test_a_replanner_knows_again_of_a_branch_that_was_ruled_out(stage):
    stage.script(replanner={"steps": [step("taken")]})
    handle = stage.submit(held("taken", then_fail=True), step("other", when="1 > 2"))
    until_status(handle, "other", "skipped")
    release(handle, "taken")
    assert handle.wait(60).replans == 1 and not replay(handle.export()).differences
