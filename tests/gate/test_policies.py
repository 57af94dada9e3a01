"""Policies, repeats across a conversation, and messages that arrive before a write."""

from decimal import Decimal

import pytest

import goalq
from goalq.testing import call, replay, verdict
from tests.support.waiting import until
from tests.workers.harness import TOOLS, done, held, note, release, step, task, until_held


@goalq.tool
def pay(amount: Decimal, to: str = "ann"):
    """Pay someone."""
    note(f"pay {amount}")
    return "paid"


def in_total_over_100(amount):
    call = goalq.current_call()
    return call.metadata["strict"] and amount + sum(each.args["amount"] for each in call.effects) > 100


@goalq.tool(approval=in_total_over_100)
def credit(amount: int):
    """Give store credit."""
    note(f"credit {amount}")


@goalq.policy
def cap(call):
    if "limit" in call.metadata:
        total = call.args["amount"] + sum(each.args["amount"] for each in call.effects)
        if total > call.metadata.get("never", 10**6):
            return goalq.deny("Far too much")
        if total > call.metadata["limit"]:
            return goalq.ask(f"{total} in total", role="finance")
    return None


@goalq.policy
def abroad(call):
    if call.doubted and call.metadata.get("wary"):
        return goalq.ask(f"Doubted: {call.doubted}")
    if call.args.get("to") == "abroad":
        return goalq.ask("It goes abroad", role="legal")
    return {"broken": lambda: 1 / 0, "unclear": lambda: True}.get(call.args.get("to"), lambda: None)()


MORE_TOOLS = (pay, credit, cap, abroad)


def paying(id, amount, after=(), **args):
    return step(id, "pay", after, args={"amount": amount, **args})


def test_a_policy_can_be_tried_with_no_worker():
    limits, paid = {"limit": 150, "never": 500}, [("pay", {"amount": 100})]
    assert verdict(cap, "pay", {"amount": 80}, metadata=limits) is None
    assert verdict(cap, "pay", {"amount": 80}, metadata=limits, effects=paid).role == "finance"
    assert verdict([abroad, cap], "pay", {"amount": 501, "to": "abroad"}, metadata=limits).action == "deny"


def test_writes_that_race_do_not_pass_a_cap(stage):
    goal = stage.run(*(paying(f"p{n}", "10.00", to=f"n{n}") for n in range(20)), metadata={"limit": 50})
    assert (len(done(goal)), len(goal.waiting)) == (5, 15)
    assert {(each.role, each.reason) for each in goal.waiting} == {("finance", "60 in total")}


def test_a_tools_own_rule_sees_the_caller_and_the_earlier_writes(stage):
    plan = step("a", "credit", args={"amount": 100}), step("b", "credit", "a", args={"amount": 80})
    assert done(stage.run(*plan, metadata={"strict": True})) == ["credit 100"]
    assert done(stage.run(*plan, metadata={"strict": False})) == ["credit 100", "credit 80"]


def test_a_policy_sees_the_writes_of_the_conversation(stage):
    first = stage.run(paying("a", 100), metadata={"limit": 150})
    second = stage.run(paying("a", 80), metadata={"limit": 150}, follows=first.id)
    assert ([each.reason for each in second.waiting], done(second)) == (["180 in total"], [])


@pytest.mark.parametrize(
    ("to", "reason"), [("broken", "raised ZeroDivisionError"), ("unclear", "returned a bool")]
)
def test_a_policy_that_fails_asks(stage, to, reason):
    goal = stage.run(paying("a", 1, to=to))
    assert (reason in goal.waiting[0].reason, done(goal)) == (True, [])


@pytest.mark.parametrize("strategy", ["plan", "react"])
@pytest.mark.parametrize(("amount", "asked"), [(250, []), (4711, ["Doubted: ['amount']"])])
def test_a_policy_sees_which_arguments_were_doubted(stage, strategy, amount, asked):
    stage.script(
        planner={"steps": [paying("a", amount)]},
        step=lambda request: "Done." if request.turn else call("pay", amount=amount),
        answer="Done.",
    )
    goal = stage.client.submit("Pay Ann 250", strategy=strategy, metadata={"wary": True}).wait(60)
    assert [each.reason for each in goal.waiting] == asked


def test_each_role_is_asked_in_turn(stage):
    handle = stage.submit(paying("a", 200, to="abroad"), metadata={"limit": 150})
    for role in ("finance", "legal"):
        (asked,) = handle.wait(60).waiting
        assert (asked.role, done(handle)) == (role, [])
        handle.approve(asked.id)
    assert (handle.wait(60).status, done(handle)) == ("completed", ["pay 200"])
    assert replay(handle.export()).differences == []


def test_edited_arguments_meet_the_policies_again(stage):
    handle = stage.submit(
        {**paying("a", 180), "approval": True}, metadata={"limit": 1000, "never": 5000}, max_replans=0
    )
    handle.approve(handle.wait(60).waiting[0].id, args={"amount": 1800})
    (asked,) = handle.wait(60).waiting
    assert (asked.role, asked.args["amount"], done(handle)) == ("finance", "1800", [])
    handle.approve(asked.id, args={"amount": 18000})
    assert (handle.wait(60).step("a").error_code, done(handle)) == ("denied", [])
    assert "Far too much" in handle.get().decisions[-1].refused


def test_an_edit_that_does_not_fit_approves_nothing_for_its_role(stage):
    handle = stage.submit(paying("a", 200), metadata={"limit": 150})
    handle.approve(handle.wait(60).waiting[0].id, args={"amount": "plenty"})
    handle.approve(handle.wait(60).waiting[0].id)
    assert (handle.wait(60).waiting[0].role, done(handle)) == ("finance", [])


def test_two_approved_calls_do_not_pass_a_denial_together(stage):
    handle = stage.submit(
        paying("a", 300), paying("b", 301), metadata={"limit": 1, "never": 500}, max_replans=0
    )
    for asked in handle.wait(60).waiting:
        handle.approve(asked.id)
    until(lambda: handle.get().ended)
    assert (handle.get().status, len(done(handle))) == ("failed", 1)


def test_a_denial_is_an_error_that_the_model_sees_and_a_failed_write(stage):
    stage.script(step=lambda request: request.observations[0] if request.turn else call("pay", amount=900))
    handle = stage.submit(task("a"), metadata={"limit": 1, "never": 500})
    goal = handle.wait(60)
    assert ("Far too much" in goal.step("a").result, done(goal)) == (True, [])
    assert replay(handle.export()).differences == []


@pytest.mark.parametrize(("action", "shown"), [(goalq.ask, "waits for a person"), (goalq.deny, "denied")])
@pytest.mark.parametrize("tools", [(), (pay,)])
def test_a_replay_shows_what_a_new_policy_would_have_done(stage, action, shown, tools):
    handle = stage.submit(paying("a", 100), max_replans=0)
    handle.wait(60)
    first = replay(handle.export(), *tools, goalq.policy(lambda call: action("Not on Sundays"))).differences[
        0
    ]
    assert (first.step, shown in first.message, "Not on Sundays" in first.message) == ("a", True, True)


def test_a_follow_up_that_repeats_a_write_asks_and_says_which(stage):
    first = stage.run(paying("refund", 5))
    stage.script(
        step=lambda request: "Done." if request.turn else [call("pay", amount=6), call("pay", amount=5)]
    )
    goal = stage.client.submit("Any news?", follows=first.id, strategy="react").wait(60)
    assert done(goal) == ["pay 6"]
    assert (
        f"Step 'refund' of the earlier goal {first.id} has already made this call at 20"
        in goal.waiting[0].reason
    )


def test_the_card_of_a_rejected_call_says_who_rejected_it_and_when(stage):
    stage.script(replanner={"steps": [paying("b", 5)], "remove": ["a"]})
    handle = stage.submit({**paying("a", 5), "approval": True})
    handle.reject(handle.wait(60).waiting[0].id, by="Kim")
    assert "This call was rejected by Kim at 20" in handle.wait(60).waiting[0].reason


def told_not_to(stage, **fields):
    handle = stage.submit(held("look"), paying("a", 5, ["look"]), **fields)
    until_held(handle, "look")
    handle.send("Do not refund")
    release(handle, "look")
    return handle


@pytest.mark.parametrize(("patch", "paid"), [({"remove": ["a"]}, []), ({"steps": []}, ["pay 5"])])
def test_a_planned_write_waits_until_the_replanner_has_read_a_message(stage, patch, paid):
    stage.script(replanner=patch, answer="Done.")
    handle = told_not_to(stage)
    assert (handle.wait(60).status, done(handle)) == ("completed", ["hold", *paid])
    assert "Do not refund" in stage.calls(handle, "replanner")[0].text
    assert replay(handle.export(), *TOOLS, *MORE_TOOLS).differences == []


@pytest.mark.parametrize("fields", [{"max_replans": 0}, {}])
def test_a_person_reads_a_message_that_the_replanner_cannot(stage, fields):
    stage.script(replanner="no JSON")
    handle = told_not_to(stage, **fields)
    (asked,) = handle.wait(60).waiting
    assert ("Do not refund" in asked.reason, done(handle)) == (True, ["hold"])
    handle.approve(asked.id)
    assert (handle.wait(60).step("a").status, done(handle)) == ("completed", ["hold", "pay 5"])


def test_a_loop_reads_a_message_before_a_write_that_it_had_already_chosen(stage):
    def act(request):
        return (
            "Stopped." if "Do not refund" in request.text else [call("hold", gate="g"), call("pay", amount=5)]
        )

    stage.script(step=act)
    handle = stage.submit(task("a"))
    until_held(handle, "a")
    handle.send("Do not refund")
    release(handle, "g")
    assert (handle.wait(60).answer, done(handle)) == ("Stopped.", ["hold"])
    assert replay(handle.export(), *TOOLS, *MORE_TOOLS).differences == []


def test_follow_ups_of_one_goal_share_its_cap_even_if_they_race(stage):
    first = stage.run(paying("a", 10), metadata={"limit": 40})
    handles = [stage.submit(paying("a", 10, to=f"客户{n}"), follows=first.id) for n in range(8)]
    goals = [handle.wait(60) for handle in handles]
    assert sum(len(done(goal)) for goal in goals) == 3
    assert [each.reason for goal in goals for each in goal.waiting] == ["50 in total"] * 5


def test_a_write_is_a_repeat_of_one_on_another_branch_or_in_a_later_goal(stage):
    first = stage.submit(held("h"), paying("a", 7, "h"))
    until_held(first, "h")
    paid = stage.run(paying("a", 7), follows=stage.run(step("a"), follows=first.id).id)
    beside = stage.run(paying("a", "7.00"), follows=first.id)
    release(first, "h")
    assert f"earlier goal {paid.id}" in beside.waiting[0].reason
    assert f"later goal {paid.id}" in first.wait(60).waiting[0].reason
    assert (done(paid), done(beside), done(first)) == (["pay 7"], [], ["hold"])


def test_the_first_goals_policy_counts_its_follow_ups_writes(stage):
    first = stage.submit(held("h"), paying("a", 60, "h"), metadata={"limit": 50, "never": 100}, max_replans=0)
    until_held(first, "h")
    stage.run(paying("a", 45), follows=first.id)
    release(first, "h")
    assert "Far too much" in first.wait(60).error
