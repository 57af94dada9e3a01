from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel

from goalq.errors import InvalidInput, InvalidPlan, LimitExceeded
from goalq.goal.parse import UNNAMED_GOAL, parse_spec
from goalq.plan import Patch, Plan, Step, StoredStep
from goalq.plan.parse import parse_patch, parse_plan

STEPS = [{"id": "a", "task": "x"}]


class Price(BaseModel):
    amount: Decimal


def faults_of(data):
    with pytest.raises(InvalidPlan) as raised:
        parse_plan(data)
    return raised.value.faults


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_a_plan_is_an_object_a_list_or_a_model():
    plan = Plan(steps=[Step(id="a", task="x")])
    stored = [StoredStep(id="a", task="x", author="planner")]
    assert [parse_plan(data) for data in ({"steps": STEPS}, STEPS, plan, stored)] == [plan] * 4


def test_numbers_lone_ids_and_nulls():
    plan = parse_plan([{"id": 1, "task": "x", "depends_on": None}, {"id": 2.5, "task": "y", "depends_on": 1}])
    assert [(step.id, step.depends_on) for step in plan.steps] == [("1", []), ("2.5", ["1"])]
    assert parse_patch({"remove": 7, "steps": None}) == Patch(remove=["7"])


def test_python_values_take_their_json_form():
    args = {"price": Price(amount=Decimal("1.10")), "day": date(2026, 1, 5), "pair": (1, 10**30)}
    [step] = parse_plan([Step(id="a", tool="t", args=args)]).steps
    assert step.args == {"price": {"amount": "1.10"}, "day": "2026-01-05", "pair": [1, 10**30]}


def test_faults_of_shape_hide_none_of_the_graph():
    faults = faults_of(
        [
            {"id": "a", "tool": "refund", "aproval": True, "depends_on": "b"},
            {"id": "b", "task": "x", "retries": "many", "depends_on": ["a"]},
            {"task": "x", "depends_on": ["nobody"]},
            {"id": "d", "tsak": "x"},
        ]
    )
    assert [(fault.kind, fault.step) for fault in faults] == [
        ("unknown_key", "a"),
        ("bad_value", "b"),
        ("missing_key", "#3"),
        ("unknown_key", "d"),
        ("unknown_dependency", "#3"),
        ("cycle", "a"),
    ]
    assert faults[0].message == "Step 'a' has an unknown key 'aproval'. Did you mean 'approval'?"


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("do it", "should be an object with steps"),
        ({}, "no steps"),
        ({"tasks": STEPS}, "Did you mean 'steps'?"),
        ({"steps": {"a": {}}}, "steps should be a list, but is an object"),
        (["do it"], "Step #1 should be an object"),
        ([{"id": True, "task": "x"}], "id should be text, but is true"),
        ([{"id": "", "task": "x"}], "at least 1 character"),
        ([{"id": "a", "task": "x", "needs": []}], "Did you mean 'depends_on'?"),
        ([{"id": "a", "task": "x", "retries": True}], "retries should be a whole number, but is true"),
        ([{"id": "a", "task": "x", "timeout_seconds": 0}], "timeout_seconds should be greater than 0"),
        ([{"id": "a", "task": "\ud83d"}], "lone surrogate"),
        ([{"id": "a", "tool": "t", "args": {"x": [object()]}}], "args.x.0 has no JSON form"),
        ([{"id": "a", "tool": "t", "args": {"x": float("nan")}}], "args.x has no JSON form"),
    ],
)
def test_one_mistake_is_one_fault(data, said):
    [fault] = faults_of(data)
    assert said in fault.message


def test_a_patch_is_strict_about_keys_but_may_name_steps_outside_itself():
    assert parse_patch([{"id": "b", "task": "x", "depends_on": "a"}]).steps[0].depends_on == ["a"]
    with pytest.raises(InvalidPlan, match="Did you mean 'remove'"):
        parse_patch({"remov": ["a"]})


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"goal": "茶" * 40_000}, "100 kB"),
        ({"plan": {"goal": "x" * 100_001, "steps": STEPS}}, "100 kB"),
        ({"plan": STEPS * 5001}, "5,000 steps"),
        ({"goal": "x", "context": nested(2000)}, "nesting is 64"),
        ({"plan": [{"id": "a", "tool": "t", "args": {"x": nested(61)}}]}, "nesting is 64"),
        ({"context": "x" * 3_000_000, "plan": [{"id": "a", "task": "x" * 3_000_000}]}, "5 MB"),
    ],
)
def test_limits_are_refused_by_name(fields, limit):
    with pytest.raises(LimitExceeded, match=limit):
        parse_spec(fields)


def test_the_deepest_plan_is_accepted():
    spec = parse_spec({"plan": [{"id": "a", "tool": "t", "args": {"x": nested(60)}}]})
    assert spec.plan.steps[0].args == {"x": nested(60)}


def test_where_the_goal_comes_from():
    plan = {"goal": "the plan's", "steps": STEPS}
    assert parse_spec({"goal": "mine", "plan": plan}).goal == "mine"
    assert parse_spec({"goal": None, "plan": plan}).goal == "the plan's"
    assert parse_spec({"plan": STEPS}).goal == UNNAMED_GOAL


def test_a_request_becomes_json():
    spec = parse_spec(
        {"goal": "x", "output_schema": Price, "metadata": {7: Decimal("2.50")}, "context": date(2026, 1, 5)}
    )
    assert spec.output_schema == Price.model_json_schema()
    assert (spec.metadata, spec.context) == ({"7": "2.50"}, "2026-01-05")


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"goal": None}, "has no goal"),
        ({"goal": " \n"}, "goal is empty"),
        ({"max_replan": 1}, "Did you mean 'max_replans'?"),
        ({"max_cost": True}, "max_cost should be a number"),
        ({"priority": "urgent"}, "'low', 'normal' or 'high'"),
        ({"notify": {"queue": "q"}}, "has no notify.task"),
        ({"output_schema": {"type": 1}}, "not a usable JSON schema"),
        ({"webhook": "example.com/hook"}, "http:// or https://"),
        ({"webhook": "http://example.com:port/"}, "http:// or https://"),
    ],
)
def test_a_bad_request_gets_one_sentence(fields, said):
    with pytest.raises(InvalidInput) as raised:
        parse_spec({"goal": "x", **fields})
    [line] = str(raised.value).splitlines()
    assert said in line
