"""Faults and doubts go back to the model in one call, and only its patch changes the plan."""

from dataclasses import replace

import pytest

from goalq.errors import JobFailed
from goalq.model.errors import ContextOverflow
from goalq.plan import Plan
from goalq.serialization.json_schema import mismatches
from goalq.tools.tool import tool
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.branches import exclude_each_other
from goalq_planner.checks.plans import check_given_plan
from goalq_planner.prompting.goal_context import GoalContext, StepInputs
from goalq_planner.repair.replan import make_addition, make_patch
from goalq_planner.strategies.first_plan import first_plan
from tests.planner.fakes import Model, price, reply, state_of, today


@tool
def post(text: str, footer: str = "") -> str:
    """Post a message. The help desk is on 5550100."""
    return text


TOOLBOX = Toolbox.of(price, today, post)
ASKS = {"a": "the price of tea", "b": "the price of coffee"}


def call(name, tool, **args):
    return {"id": name, "tool": tool, "args": args}


TEA, COFFEE = call("a", "price", item="tea"), call("b", "price", item="coffee")


def planned(model, goal="Price tea and coffee", **fields):
    """Return the steps by id, and the kind and outcome of each doubt."""
    doubts = []
    goal_context = GoalContext(goal, TOOLBOX, strategy="plan", record_doubts=doubts.extend)
    plan = first_plan(replace(goal_context, **fields), model)
    return {step.id: step for step in plan.steps}, [(doubt.kind, doubt.outcome) for doubt in doubts]


def overflow(_):
    raise ContextOverflow("The prompt is too long.")


def test_only_the_missing_step_is_asked_for():
    model = Model({"asks": ASKS, "steps": [TEA]}, {"steps": [COFFEE]})
    steps, doubts = planned(model)
    assert ([step.serves for step in steps.values()], doubts) == ([*ASKS.values()], [("ask", "corrected")])
    assert model.roles == ["planner", "doubt"]
    assert mismatches({"steps": [COFFEE]}, model.requests[1].schema) == []
    assert mismatches({"steps": [TEA]}, model.requests[1].schema)


@pytest.mark.parametrize("second", ["It is fine.", {}, {"steps": [], "remove": []}, {"steps": [TEA]}])
def test_a_reply_that_changes_nothing_says_that_the_steps_serve_the_ask(second):
    steps, doubts = planned(Model({"asks": ASKS, "steps": [TEA]}, second))
    assert (steps["a"].asks, doubts) == ([*ASKS.values()], [("ask", "dismissed")])


@pytest.mark.parametrize("second", ["", '{"steps": [{', reply({"steps": [COFFEE]}, cut_off=True), overflow])
def test_without_a_reply_the_plan_runs_and_the_ask_has_no_step(second):
    steps, doubts = planned(Model({"asks": ASKS, "steps": [TEA]}, second))
    assert ([step.asks for step in steps.values()], doubts) == ([[ASKS["a"]]], [("ask", "unanswered")])


@pytest.mark.parametrize(
    ("asks", "steps", "served"),
    [
        (ASKS, [TEA | {"serves": ["a", "b"]}], [[*ASKS.values()]]),
        ({"a": "prices"}, [TEA | {"id": "a1"}, COFFEE | {"id": "a_2"}], [["prices"]] * 2),
        ({"a": "tell all"}, [TEA, call("z", "post", text="Big sale")], [["tell all"], []]),
    ],
)
def test_asks_and_steps_need_not_pair_off(asks, steps, served):
    model = Model({"asks": asks, "steps": steps})
    assert [step.asks for step in planned(model)[0].values()] == served
    assert model.roles == ["planner"]


def test_a_value_in_another_language_than_the_goal_is_kept():
    model = Model({"asks": {"a": "绿茶的价格"}, "steps": [call("a", "price", item="green tea")]})
    assert (planned(model, "查绿茶的价格")[0]["a"].args, model.roles) == ({"item": "green tea"}, ["planner"])


def test_one_patch_answers_faults_and_doubts_together():
    steps = [TEA, call("b", "cost", item="coffee"), call("c", "post", text="#E1")]
    model = Model({"asks": ASKS, "steps": steps}, {"steps": [COFFEE, call("c", "post", text="Tea: ${a}")]})
    steps, doubts = planned(model)
    assert [step.args for step in steps.values()] == [TEA["args"], COFFEE["args"], {"text": "Tea: ${a}"}]
    assert (model.roles, doubts) == (["planner"] * 2, [("placeholder", "corrected")])
    assert all(words in model.requests[1].messages[-1]["content"] for words in ("'cost'", "#E1", "a patch"))


def test_a_whole_plan_in_place_of_a_patch_replaces_the_plan():
    model = Model({"asks": ASKS, "steps": [TEA, call("b", "cost")]}, {"asks": {"b": "it"}, "steps": [COFFEE]})
    assert list(planned(model)[0]) == ["b"]


def test_a_patch_is_checked_like_the_plan():
    model = Model({"asks": ASKS, "steps": [TEA]}, {"steps": [call("b", "cost")]}, {"steps": [COFFEE]})
    assert [step.tool for step in planned(model)[0].values()] == ["price", "price"]
    assert model.roles == ["planner", "doubt", "planner"]


def test_an_ask_whose_step_the_patch_removes_is_left_unanswered():
    plan = {"asks": ASKS, "steps": [TEA, call("b", "post", text="Call 4711")]}
    steps, doubts = planned(Model(plan, {"remove": ["b"]}))
    assert (list(steps), doubts) == (["a"], [("value", "corrected"), ("ask", "unanswered")])


@pytest.mark.parametrize(
    ("steps", "kind"),
    [
        ([call("a", "post", text="Hi"), call("b", "post", text="Hi")], "repeat"),
        ([call("a", "post", text="Hi") | {"unless": "it is late"}], "key"),
        ([TEA, {"id": "b", "task": "Halve {a}"}], "placeholder"),
        ([call("a", "post", text="${item}") | {"for_each": ["Hi", "To 4711"]}], "value"),
        ([TEA | {"fallback": {"tool": "post", "args": {"text": "To 4711"}}}], "value"),
    ],
)
def test_other_doubts(steps, kind):
    assert planned(Model({"steps": steps}, {}))[1] == [(kind, "dismissed")]


@pytest.mark.parametrize(
    ("goal", "text", "doubted"),
    [
        ("Tell Kim", "To kim@example.com", True),
        ("Tell Kim@Example.com.", "To kim@example.com.", False),
        ("Link to it", "https://example.com/a", True),
        ("Link to example.com/a", "See https://example.com/a.", False),
        ("Refund my order", "A-1042", True),
        ("退款订单A1042", "A-1042", False),
        ("Refund order 10425", "1042", True),
        ("Pay $1,200.50 less 15%", "1200.5 and 0.15", False),
        ("Zahle 1.200,50", "1200.5", False),
        ("Pay it", "4.5", True),
        ("Book it", "For 2 at 19:30", False),
        ("Book 14 March 2031", "2031-03-14T19:30:00Z", False),
        ("Book 14 March", "2031-03-14", True),
        ("Ring the help desk", "5550100", False),
    ],
)
def test_a_writes_required_value_needs_a_source(goal, text, doubted):
    steps = [call("a", "post", text=text, footer="Ref 777"), call("b", "price", item="No. 888")]
    steps, doubts = planned(Model({"steps": steps}, {}), goal)
    assert doubts == [("value", "dismissed")] * doubted
    assert getattr(steps["a"], "doubted", []) == ["text"] * doubted


@pytest.mark.parametrize(
    "source", [{"context": {"id": 4711}}, {"instructions": "4711"}, {"messages": lambda: ["4711"]}]
)
def test_all_that_the_user_wrote_is_a_source(source):
    assert planned(Model({"steps": [call("a", "post", text="4711")]}), **source)[1] == []


@pytest.mark.parametrize(
    ("replies", "code"),
    [
        ([{"needs": "Why?"}], "needs_information"),
        ([{"needs": "Why?", "steps": [call("a", "post", text="unknown")]}], "needs_information"),
        ([{"cannot": "Why?", "steps": [TEA]}], "cannot_plan"),
        ([{"asks": ASKS, "cannot": "Why?", "steps": [TEA]}], "cannot_plan"),
        ([{"steps": [call("a", "post", text="4711")]}, {"needs": "Why?"}], "needs_information"),
    ],
)
def test_a_planner_may_decline_and_auto_does_not_act_instead(replies, code):
    with pytest.raises(JobFailed) as failure:
        planned(Model(*replies), strategy="auto")
    assert (failure.value.code, failure.value.message) == (code, "Why?")


def test_a_note_under_needs_holds_up_no_plan():
    steps, doubts = planned(Model({"needs": "the price", "then": "say it", "steps": [TEA]}, {}))
    assert (list(steps), doubts) == (["a"], [("key", "dismissed")])


def branches(one, other, **join):
    steps = [TEA, call("x", "today") | {"when": one}, call("y", "today") | {"when": other}]
    return [*steps, call("y2", "today") | {"depends_on": ["y"]}, call("z", "today") | join]


def test_a_step_that_can_never_run_is_a_fault_in_any_plan():
    steps = branches("${a} <= 30", "${a} > 30", depends_on=["x", "y2"])
    after = call("last", "today") | {"depends_on": ["z"]}
    assert [(f.kind, f.step) for f in check_given_plan(Plan(steps=[*steps, after]), TOOLBOX)] == [
        ("never_runs", "z")
    ]
    model = Model(
        {"steps": steps}, {"steps": branches("${a} <= 30", "${a} > 30", soft_depends_on=["x", "y2"])}
    )
    assert planned(model)[0]["z"].soft_depends_on == ["x", "y2"]
    assert model.roles == ["planner"] * 2


def test_a_join_that_needs_every_branch_is_a_doubt():
    steps = branches("${a} < 50", "${a} > 30", depends_on=["x", "y2"])
    assert planned(Model({"steps": steps}, {}))[1] == [("join", "dismissed")]


@pytest.mark.parametrize(
    ("one", "other", "excluded"),
    [
        ("${a.n} <= ${a.limit}", "${a.n} > ${a.limit}", True),
        ("${a.ok}", "not ${a.ok}", True),
        ("${a} == 'lost'", "${a} != 'lost' and ${b} > 5", True),
        ("${a} in ['x', 'y']", "${a} == 'z'", True),
        ("${a} <= 30", "${a} >= 30", False),
        ("${a} > 30", "${a} < 30.01", False),
        ("${a} > -2", "${a} < -1", False),
        ("${a} > '2031-01-01'", "${a} < '2031-01-05'", False),
        ("1 < ${a} < ${b}", "${b} < 2", False),
        ("${a} > 30", "${b} <= 30", False),
        ("'x' in ${a}", "'y' in ${a}", False),
        ("${a} == [1]", "${a} != 1", False),
        ("false", "${a} > 1", False),
    ],
)
def test_conditions_exclude_each_other_only_if_no_value_meets_both(one, other, excluded):
    assert exclude_each_other(one, other) == excluded


def test_a_replanners_patch_is_doubted_beside_the_results_so_far():
    state = state_of(TEA | {"status": "completed"}, call("b", "post", text="Hi") | {"status": "failed"})
    patch = {"steps": [call("b", "post", text="Tea is 45"), call("c", "post", text="Milk is 99")]}
    model = Model(patch, {"remove": ["c"]})
    made = make_patch(GoalContext("Post it", TOOLBOX), state, StepInputs({"a": 45}), model)
    assert ([step.id for step in made.steps], made.remove, model.roles) == (["b"], [], ["replanner", "doubt"])
    assert "45" not in model.requests[1].messages[-1]["content"]


def test_a_doubted_value_stays_doubted_when_a_patch_copies_it():
    state = state_of(call("b", "post", text="4711") | {"status": "failed", "doubted": ["text"]})
    model = Model({"steps": [call("c", "post", text="4711", footer="Hi")], "remove": ["b"]})
    assert make_patch(GoalContext("Post it", TOOLBOX), state, StepInputs(), model).steps[0].doubted == [
        "text"
    ]


def test_the_same_call_over_another_list_is_added():
    first = call("a", "post", text="${item}") | {"for_each": ["Tea", "Milk"]}
    model = Model({"steps": [first | {"id": "b", "for_each": ["Cocoa", "Mint"]}]})
    state, inputs = state_of(first | {"status": "completed"}), StepInputs({"a": []})
    assert (
        len(make_addition(GoalContext("Post them", TOOLBOX), state, inputs, model, ["the rest"]).steps) == 1
    )
