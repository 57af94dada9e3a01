"""Steps with `when`, through whole goals."""

from dataclasses import dataclass
from decimal import Decimal

import goalq
from goalq.store.goals import queries
from goalq.template.from_goal import worked_steps
from tests.workers.harness import done, held, release, statuses, step, task, until_held, until_status

LOST = "${order.state} == 'lost'"


@dataclass
class Bill:
    total: Decimal
    paid: Decimal
    code: str


@goalq.tool(effect="read")
def bills() -> list[Bill]:
    """List the bills."""
    return [Bill(Decimal("1000.00"), Decimal("200"), "07"), Bill(Decimal("90.00"), Decimal("90"), "7.0")]


MORE_TOOLS = (bills,)


def order(state):
    return step("order", args={"value": {"state": state}})


def test_a_false_condition_skips_its_branch_and_the_last_step_that_ran_answers(stage):
    handle = stage.submit(
        order("found"),
        step("refund", "refund", args={"amount": 500}, when=LOST),
        step("mail", "email", ["refund"], args={"to": "a"}),
    )
    goal = handle.wait(60)
    assert (goal.status, goal.partial, goal.replans, goal.answer) == (
        "completed",
        False,
        0,
        {"state": "found"},
    )
    assert [(s.status, s.skipped_by) for s in goal.steps[1:]] == [("skipped", "refund")] * 2
    assert done(handle) == ["echo"] and stage.calls(goal) == []


def test_a_true_condition_runs_its_step_and_a_soft_dependant_reads_null_for_the_other(stage):
    goal = stage.run(
        order("lost"),
        step("yes", args={"value": 1}, when=LOST),
        step("no", args={"value": 2}, when=f"not {LOST}"),
        step("join", args={"value": ["${yes}", "${no}"]}, soft_depends_on=["yes", "no"]),
    )
    assert (goal.answer, goal.partial) == ([1, None], False)


def test_a_task_is_told_that_a_step_was_skipped_and_alone_gives_the_answer(stage):
    stage.script(step="Nothing was refunded.")
    goal = stage.run(order("found"), step("pay", when=LOST), task("reply", soft_depends_on=["pay"]))
    (call,) = stage.calls(goal)
    assert "pay (skipped, not done" in call.text and "failed" not in call.text
    assert goal.answer == "Nothing was refunded."


def test_a_condition_on_the_item_filters_a_list_and_any_other_decides_once(stage):
    each = {"for_each": "${list}", "args": {"value": "${item}"}}
    goal = stage.run(
        step("list", args={"value": [1, 5, 2, 9]}),
        step("large", when="${item} > 2", **each),
        step("none", when="3 in ${list}", **each),
    )
    assert (goal.answer, goal.partial) == ([None, 5, None, 9], False)
    assert [s.id for s in goal.steps if s.status == "skipped"] == ["none", "large:0", "large:2"]


def test_a_planners_condition_is_renamed_in_a_sub_plan_whose_parent_goes_on(stage):
    children = [task("check"), step("pay", "email", args={"to": "a"}, when="${check}")]
    children += [step("else", args={"value": "kept"}, when="not ${check}")]
    stage.script(planner={"steps": children}, step="false")
    goal = stage.run(task("whole", expand=True))
    assert goal.step("whole:pay").when == "${whole:check}" and goal.step("whole:check").result is False
    assert (statuses(goal)["whole:pay"], goal.answer) == ("skipped", "kept")


def test_a_step_planned_after_its_dependency_was_skipped_is_skipped_too(stage):
    first = {"steps": [step("never", when="false"), step("other", args={"value": 1})]}
    replies = iter([{"steps": [step("late", after=["never"])]}, {"answer": "over"}])
    stage.script(planner=first, reviser=lambda _: next(replies))
    goal = stage.run(task("p", strategy="progressive"))
    assert (goal.answer, goal.step("p:late").skipped_by) == ("over", "p:never")


def test_a_redo_decides_the_condition_again_and_a_saved_template_keeps_the_branch(stage):
    handle = stage.submit(
        step("first", "fail", args={"times": 1}, optional=True),
        step("mail", "email", args={"to": "a"}, when="${first} == 'recovered'"),
        step("after", after=["mail"], args={"value": "sent"}),
    )
    assert statuses(handle.wait(60))["after"] == "skipped"
    saved = stage.client.save_template("branching", goal_id=handle.id)
    assert [s.when for s in saved.steps] == [None, "${first} == 'recovered'", None]
    handle.retry("first")
    goal = handle.wait(60)
    assert (goal.answer, goal.step("after").skipped_by, done(handle, "email a")) == ("sent", None, ["mail"])


def test_a_repair_keeps_the_condition_of_a_step_that_it_rewrites(stage):
    patch = [order("found"), step("pay", "email", args={"to": "a"})]
    stage.script(replanner={"steps": patch})
    handle = stage.submit(step("order", "fail"), step("pay", when=LOST))
    goal = handle.wait(60)
    assert (goal.status, statuses(goal)["pay"], done(handle, "email a")) == ("completed", "skipped", [])
    assert LOST in stage.calls(goal, "replanner")[0].text


def test_a_skip_does_not_wait_for_the_other_dependencies_of_its_branch(stage):
    handle = stage.submit(held("slow"), step("no", when="false"), step("both", after=["slow", "no"]))
    until_held(handle, "slow")
    until_status(handle, "both", "skipped")
    release(handle, "slow")
    assert handle.wait(60).answer == "slow"


def test_a_condition_that_cannot_be_decided_fails_its_step(stage):
    goal = stage.run(order("lost"), step("pay", when="${order.state} > 1", retries=3), max_replans=0)
    assert (goal.step("pay").error_code, goal.step("pay").attempts) == ("bad_condition", 1)


def test_a_template_saved_from_a_planned_step_keeps_that_steps_condition(stage):
    mail = step("mail", "email", args={"to": "ann"}, when="${order.state} != 'paid'")
    stage.script(planner={"asks": {"mail": "an email"}, "steps": [mail]})
    goal = stage.run(order("lost"), task("tell", expand=True, when=LOST, tools=["email"]))
    steps = worked_steps(queries.plan_state(stage.client.store, goal.id))
    saved = [each.model_dump(exclude_defaults=True) for each in steps[1:]]
    assert stage.run(order("lost"), *saved).answer == "sent to ann"
    assert done(stage.run(order("found"), *saved)) == ["echo"]


def test_declared_amounts_are_numbers_in_results_and_in_items_and_declared_text_is_text(stage):
    each = {"for_each": "${b}", "args": {"value": "${item.total}"}}
    goal = stage.run(
        step("b", "bills"),
        step("within", args={"value": 1}, when="${b.0.total} <= ${b.0.paid}"),
        step("settled", when="${item.total} == ${item.paid}", **each),
        step("like_last", when="${item.total} == ${b.-1.paid}", **each),
        step("coded", when="${item.code} == '7'", **each),
    )
    assert goal.answer == {"settled": [None, "90.00"], "like_last": [None, "90.00"], "coded": [None, None]}
    assert stage.client.review(goal.id).unused["within"].startswith("not taken")


def test_items_that_were_ruled_out_or_failed_go_no_further(stage):
    goal = stage.run(
        step("kept", for_each=["ann", "bob"], when="${item} != 'bob'", args={"value": "${item}"}),
        step("passed_on", args={"value": "${kept}"}),
        step("mail", "email", for_each="${passed_on}", args={"to": "Dear ${item}"}),
        step("tried", "fail", for_each=[0, 9], args={"times": "${item}"}, min_success=1),
        step("never", when="false"),
        step("again", "email", for_each="${tried}", args={"to": "Dear ${item}"}),
        step(
            "written",
            "email",
            for_each=["${never}", "cy"],
            args={"to": "Dear ${item}"},
            soft_depends_on=["never"],
        ),
        step("nulls", for_each=[None, 1], args={"value": "${item}"}),
        step("real", for_each="${nulls}", args={"value": "got ${item}"}),
    )
    mails = sorted(what for what in done(goal) if what.startswith("email"))
    assert mails == ["email Dear ann", "email Dear cy", "email Dear recovered"]
    assert goal.step("real").result == ["got null", "got 1"]


def test_a_condition_on_a_for_each_counts_only_the_items_that_ran(stage):
    goal = stage.run(
        step("none", for_each=[1, 2], when="${item} > 5"),
        step("one", for_each=[1, 9], when="${item} > 5"),
        step("list", args={"value": []}),
        step("empty", for_each="${list}"),
        step("after_none", when="${none}"),
        step("after_one", when="${one}"),
        step("after_empty", args={"value": "${empty}"}),
    )
    assert [s.status for s in goal.steps if s.id.startswith("after")] == ["skipped", "completed", "completed"]
