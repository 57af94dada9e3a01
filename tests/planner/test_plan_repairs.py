"""What code mends in a planner's reply, or asks the planner for alone, in place of a whole correction."""

from dataclasses import replace

import pytest

from goalq.model.errors import ContentFiltered, ContextOverflow
from goalq.serialization.json_schema import mismatches
from goalq.tools.tool import tool
from goalq.tools.toolbox import Toolbox
from goalq_planner.prompting.goal_context import EarlierGoal, GoalContext
from goalq_planner.prompting.sections import instructions
from goalq_planner.strategies.first_plan import first_plan
from tests.planner.fakes import Model, price, reply, today


@tool
def paint(colour: str, finish: str = "matt") -> str:
    """给墙刷漆。finish 是 matt 或 gloss。"""
    return colour


@tool
def post(text: str) -> str:
    """Post a message."""
    return text


TOOLBOX = Toolbox.of(price, today, paint, post)
ENGLISH = GoalContext("Price tea and coffee", TOOLBOX, strategy="plan")
CHINESE = replace(ENGLISH, goal="把墙刷成浅绿色，再查 tea 的价格")
ASKS = {"a": "the price of tea", "b": "the price of coffee"}


def call(name, tool, **args):
    return {"id": name, "tool": tool, "args": args}


TEA, COFFEE = call("a", "price", item="tea"), call("b", "price", item="coffee")


def planned(goal_context, model, **options):
    return {step.id: step.args for step in first_plan(goal_context, model, **options).steps}


def overflow(_):
    raise ContextOverflow("The prompt is too long.")


def refusal(_):
    raise ContentFiltered("The model refused to answer.")


def test_only_the_missing_step_is_asked_for_and_taken():
    model = Model({"asks": ASKS, "steps": [TEA]}, {"steps": [call("a", "price", item="milk"), COFFEE]})
    assert planned(ENGLISH, model) == {"a": TEA["args"], "b": COFFEE["args"]}
    _, second = model.requests
    assert mismatches({"steps": [COFFEE]}, second.schema) == []
    assert mismatches({"steps": [TEA]}, second.schema)


@pytest.mark.parametrize(
    "second",
    [
        "Sorry.",
        {"steps": []},
        {"steps": [TEA]},
        '{"steps": [{',
        reply({"steps": [COFFEE]}, cut_off=True),
        overflow,
    ],
)
def test_the_whole_plan_goes_back_if_the_missing_step_does_not_come(second):
    model = Model({"asks": ASKS, "steps": [TEA]}, second, {"asks": ASKS, "steps": [TEA, COFFEE]})
    assert list(planned(ENGLISH, model)) == ["a", "b"]
    assert "nothing provides 'the price of coffee'" in model.prompts[2]


def test_a_step_that_was_asked_for_is_checked_like_the_others():
    bad = {"steps": [call("b", "cost", item="coffee")]}
    model = Model({"asks": ASKS, "steps": [TEA]}, bad, {"asks": ASKS, "steps": [TEA, COFFEE]})
    assert planned(ENGLISH, model)["b"] == COFFEE["args"]
    assert "unknown tool 'cost'" in model.prompts[2]


def test_no_step_is_added_beside_one_that_may_be_it_under_another_id():
    model = Model(
        {"asks": ASKS, "steps": [TEA, COFFEE | {"id": "2"}]}, {"asks": ASKS, "steps": [TEA, COFFEE]}
    )
    assert list(planned(ENGLISH, model)) == ["a", "b"]
    assert "whole corrected plan" in model.prompts[1]


def test_a_step_that_only_repeats_a_call_is_not_added():
    sale = call("a", "post", text="Sale")
    model = Model(
        {"asks": {"a": "a post", "b": "its link"}, "steps": [sale]}, {"steps": [sale | {"id": "b"}]}
    )
    assert planned(ENGLISH, model) == {"a": sale["args"]}
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("ask", "ids", "served"),
    [
        ("a", ["a1", "a_2"], True),
        ("1", ["1-1", "1-2"], True),
        ("1", ["11", "12"], False),
        ("a", ["ab", "ac"], False),
    ],
)
def test_numbered_steps_serve_the_ask_that_they_are_named_after(ask, ids, served):
    steps = [TEA | {"id": ids[0]}, COFFEE | {"id": ids[1]}]
    model = Model({"asks": {ask: "prices"}, "steps": steps}, {"steps": steps})
    assert [step.serves for step in first_plan(ENGLISH, model).steps] == ["prices" if served else None] * 2


def test_the_same_call_over_another_list_is_added():
    first = call("a", "post", text="${item}") | {"for_each": ["Tea", "Milk"]}
    second = first | {"id": "b", "for_each": ["Coffee", "Cocoa"]}
    model = Model({"asks": ASKS, "steps": [first]}, {"steps": [second]})
    assert list(planned(ENGLISH, model)) == ["a", "b"]


def test_min_success_without_a_list_costs_no_correction():
    model = Model({"steps": [TEA | {"min_success": 0}]})
    assert [step.min_success for step in first_plan(ENGLISH, model).steps] == [None]
    assert len(model.requests) == 1


MADE_UP = call("c", "post", text="Big sale")


@pytest.mark.parametrize(
    ("extra", "asks", "changes", "kept"),
    [
        (MADE_UP, ASKS, {}, False),
        (MADE_UP, ASKS | {"c": "a post"}, {}, True),
        (MADE_UP, {}, {}, True),
        (MADE_UP | {"depends_on": ["a"]}, ASKS, {}, True),
        (call("c", "post", text="Tea: ${a}"), ASKS, {}, True),
        (call("c", "post", text="Tea and coffee"), ASKS, {}, True),
        (call("c", "price", item="milk"), ASKS, {}, True),
        (MADE_UP, ASKS, {"context": {"news": "big sale"}}, True),
        (MADE_UP, ASKS, {"instructions": "Always tell the team."}, True),
        (MADE_UP, ASKS, {"follows": EarlierGoal("Shall I post it?", "completed", "Yes", [])}, True),
    ],
)
def test_a_side_effect_is_dropped_only_if_nothing_accounts_for_it(extra, asks, changes, kept):
    model = Model({"asks": asks, "steps": [TEA, COFFEE, extra]})
    assert list(planned(replace(ENGLISH, **changes), model)) == ["a", "b", *["c"] * kept]


def test_a_further_call_of_a_tool_that_was_asked_for_stays():
    model = Model({"asks": {"a": "two posts"}, "steps": [call("a", "post", text="Tea"), MADE_UP]})
    assert list(planned(ENGLISH, model)) == ["a", "c"]


def painting(**args):
    return {"asks": {"a": "刷墙"}, "steps": [call("a", "paint", **args)]}


@pytest.mark.parametrize(
    ("second", "colour"),
    [
        ({"light green": "浅绿色"}, "浅绿色"),
        ({"light green": "淡绿"}, "light green"),
        ({"light green": ["浅绿色"]}, "light green"),
        ({"light green": "", "gloss": "浅绿色"}, "light green"),
        ('{"light green": "浅', "light green"),
        (overflow, "light green"),
        (refusal, "light green"),
    ],
)
def test_a_translated_value_is_replaced_only_by_the_goals_own_words(second, colour):
    model = Model(painting(colour="light green", finish="gloss"), second)
    assert planned(CHINESE, model) == {"a": {"colour": colour, "finish": "gloss"}}
    assert model.prompts[1].endswith('Values: ["light green"]')


@pytest.mark.parametrize(
    ("goal_context", "plan", "calls_left"),
    [
        (CHINESE, painting(colour="浅绿色"), None),
        (CHINESE, painting(colour="RAL-6019"), None),
        (CHINESE, painting(colour="tea"), None),
        (CHINESE, painting(colour="light green"), 2),
        (CHINESE, painting(colour="light green") | {"asks": {}}, None),
        (CHINESE, {"asks": {"a": "发帖"}, "steps": [call("a", "post", text="light green")]}, None),
        (ENGLISH, painting(colour="light green"), None),
    ],
)
def test_other_values_cost_no_further_call(goal_context, plan, calls_left):
    model = Model(plan)
    assert planned(goal_context, model, calls_left=calls_left) == {"a": plan["steps"][0]["args"]}
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("goal", "reminded"),
    [("Price the tea that 张三 ordered", True), ("查 green tea 的价格", False), ("緑茶の価格を調べて", True)],
)
def test_the_prompt_ends_with_a_reminder_unless_the_goal_is_in_chinese(goal, reminded):
    model = Model({"steps": [TEA]})
    planned(replace(ENGLISH, goal=goal), model)
    assert model.prompts[0].endswith(instructions("reminder") if reminded else goal)
