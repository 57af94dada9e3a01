import json
from dataclasses import replace

import pytest

from goalq.agents import Agent
from goalq.errors import JobFailed
from goalq.goal import SideEffect
from goalq.model.errors import Outage
from goalq.plan import Plan
from goalq.serialization.json_schema import mismatches, schema_fault
from goalq.tools.tool import tool
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_plan
from goalq_planner.parsing.plans import read_plan
from goalq_planner.prompting.goal_context import EarlierGoal, GoalContext
from goalq_planner.prompting.reply_schemas import LARGEST, patch_schema, plan_schema
from goalq_planner.prompting.sections import examples
from goalq_planner.strategies.first_plan import first_plan
from tests.planner.fakes import TOOLBOX, Model, reply

GOAL_CONTEXT = GoalContext("Compare tea and coffee", TOOLBOX)
GOOD = {"steps": [{"id": "a", "task": "Compare them"}]}


def make_plan(goal_context, model):
    return first_plan(replace(goal_context, strategy="plan"), model)


def many_tools(count):
    def look_up(key: str) -> str:
        return key

    look_up.__doc__ = "Look something up. " * 30
    return Toolbox.of(*(tool(name=f"look_up_{n}", effect="read")(look_up) for n in range(count)))


def test_one_call_sees_the_tools_agents_context_and_earlier_goal():
    toolbox = replace(TOOLBOX, agents={"buyer": Agent(name="buyer", description="Haggles well")})
    paid = SideEffect(tool="order", args={"tip": 77}, step="x", outcome="returned")
    earlier = EarlierGoal("Buy cocoa", "completed", "Bought 3 tins", [paid])
    model = Model(GOOD)
    plan = make_plan(GoalContext("比较价格", toolbox, context={"城市": "杭州"}, follows=earlier), model)
    assert [step.task for step in plan.steps] == ["Compare them"]
    assert model.roles == ["planner"]
    for words in (
        "price(item: string): Look up an item's price.",
        'order(lines: [{item: string, count: integer}], speed?: "slow"|"fast", tip?: number) [side effect]',
        *("buyer: Haggles well", "比较价格", '{"城市":"杭州"}', "Buy cocoa", "Bought 3 tins", '{"tip":77}'),
    ):
        assert words in model.prompts[0]


def test_prompts_are_the_same_up_to_the_goal_whatever_the_order_of_the_tools():
    model = Model(GOOD)
    make_plan(GoalContext("First", TOOLBOX, context="one"), model)
    make_plan(GoalContext("Second", Toolbox.of(*reversed(TOOLBOX.tools.values()))), model)
    assert model.prompts[0].partition("First")[0] == model.prompts[1].partition("Second")[0]
    assert "today()" in model.prompts[0].partition("First")[0]


def test_the_examples_are_valid_plans():
    plans = [turn["content"] for turn in examples("planner_examples") if turn["role"] == "assistant"]
    assert len(plans) >= 2
    for plan in plans:
        assert list(json.loads(plan)) == ["asks", "steps"]
        assert check_plan(Plan(steps=read_plan(plan, TOOLBOX).steps), None) == []


def test_a_faulty_plan_goes_back_with_all_its_faults():
    faulty = [
        {"id": "a", "task": "x", "depends_on": ["a", "ghost"]},
        {"id": "b", "task": "x", "depends_on": ["c"]},
        {"id": "c", "tool": "prise", "args": {"item": "${b}"}},
        {"id": "d", "tool": "price", "args": {}},
    ]
    model = Model({"steps": faulty}, GOOD)
    assert len(make_plan(GOAL_CONTEXT, model).steps) == 1
    correction = model.requests[1].messages[-1]["content"]
    for words in ("depends on itself", "'ghost'", "cycle", "'prise'", "do not fit 'price'"):
        assert words in correction


def test_a_plan_is_corrected_twice_at_most():
    model = Model({"steps": [{"id": "a", "task": "x", "depends_on": ["a"]}]})
    with pytest.raises(JobFailed, match="'a' depends on itself") as failure:
        make_plan(GOAL_CONTEXT, model)
    assert (failure.value.code, len(model.requests)) == ("invalid_plan", 3)


@pytest.mark.parametrize("bad", [reply(""), reply({"steps": [{"id": "z", "task": "x"}]}, cut_off=True)])
def test_an_empty_or_cut_off_reply_is_asked_for_again(bad):
    model = Model(bad, GOOD)
    assert make_plan(GOAL_CONTEXT, model).steps[0].id == "a"
    assert all(message["content"] for message in model.requests[1].messages)


def test_a_correction_echoes_the_endpoints_own_fields():
    first = reply("no plan")
    first.message["reasoning_content"] = "hmm"
    model = Model(first, GOOD)
    make_plan(GOAL_CONTEXT, model)
    assert model.requests[1].messages[-2]["reasoning_content"] == "hmm"


def test_other_errors_pass():
    def down(_):
        raise Outage("down")

    with pytest.raises(Outage):
        make_plan(GOAL_CONTEXT, down)


def test_an_overflow_shrinks_the_prompt_and_says_what_is_left_out():
    make_plan(GoalContext("Read it", many_tools(1)), shortest := Model(GOOD))
    model = Model(GOOD, window=len(shortest.prompts[0]) + 5_000)
    make_plan(GoalContext("Read it", many_tools(60), context="x" * 3_000_000), model)
    assert model.refused
    assert "characters left out" in model.prompts[0]
    assert all(f"look_up_{n}(" in model.prompts[0] for n in range(60))


def test_a_prompt_that_cannot_fit_fails_without_being_sent_twice():
    model = Model(GOOD, window=10)
    with pytest.raises(JobFailed) as failure:
        make_plan(GOAL_CONTEXT, model)
    assert (failure.value.code, len(model.refused)) == ("context_overflow", 1)


def test_the_longest_goal_is_shown_whole():
    model, goal = Model(GOOD), "g" * 100_000
    make_plan(GoalContext(goal, TOOLBOX), model)
    assert goal in model.prompts[0]


@pytest.mark.parametrize(
    ("step", "fits"),
    [
        ({"task": "x", "tools": ["price"], "depends_on": []}, True),
        ({"tool": "today", "args": {}}, True),
        ({"tool": "order", "args": {"lines": "${b.lines}", "speed": "${c}", "tip": "${小费}"}}, True),
        ({"tool": "order", "args": {"lines": [{"item": "tea ${b}", "count": "${b}"}, "${c}"]}}, True),
        ({"tool": "order", "args": {"lines": [], "tip": "lots"}}, False),
        ({"tool": "order", "args": {"lines": [], "speed": "warp"}}, False),
        ({"tool": "price", "args": {}}, False),
        ({"tool": "price", "args": {"item": "tea", "size": 1}}, False),
        ({"tool": "steal", "args": {}}, False),
        ({"task": "x", "tools": ["price"], "depends_on": [], "agent": "nobody"}, False),
    ],
)
def test_the_schema_is_narrowed_by_the_catalogue(step, fits):
    steps = [{"id": "a", **step}]
    assert (mismatches({"asks": {"a": "it"}, "steps": steps}, plan_schema(TOOLBOX)) == []) == fits
    assert (mismatches({"steps": steps}, patch_schema(TOOLBOX)) == []) == fits


@pytest.mark.parametrize("count", [0, 60])
def test_the_schema_is_valid_and_compact_for_any_number_of_tools(count):
    schema = plan_schema(many_tools(count))
    assert schema_fault(schema) is None
    assert len(json.dumps(schema)) < LARGEST
    call = {"id": "a", "tool": "look_up_59", "args": {"key": "k"}}
    assert (mismatches({"asks": {"a": "it"}, "steps": [call]}, schema) == []) == bool(count)
    assert mismatches({"needs": "Which key?"}, schema) == []


@pytest.mark.parametrize(("depth", "is_outline"), [(0, False), (4, True)])
def test_a_short_schema_whose_grammar_would_crash_ollama_is_sent_as_its_outline(depth, is_outline):
    parameters = {"type": "integer"}
    for level in range(depth + 1):
        fields = {f"compatibility_details_{level}": parameters, f"maximum_count_{level}": {"type": "integer"}}
        parameters = {"type": "object", "properties": fields}
    toolbox = many_tools(4)
    for each in toolbox.tools.values():
        each.parameters = parameters
    step = {"id": "a", "tool": "look_up_1", "args": {}}
    model = Model({"steps": [step | {"tool": "look_up_9"}]}, {"steps": [step]})
    first_plan(GoalContext("Read it", toolbox, strategy="plan"), model)
    kinds = [request.schema["properties"]["steps"]["items"] for request in model.requests]
    assert [kind == {"type": "object"} for kind in kinds] == [is_outline, is_outline]


def test_a_schema_that_cannot_hold_the_arguments_does_not_grow_with_the_tools():
    assert plan_schema(many_tools(29)) == plan_schema(many_tools(60))
    faulty, mended = ({"id": "a", "tool": "look_up_1", "args": {name: "k"}} for name in ("kye", "key"))
    model = Model({"asks": {"a": "it"}, "steps": [faulty]}, patch := {"steps": [mended], "remove": []})
    assert make_plan(GoalContext("Read it", many_tools(29)), model).steps[0].args == {"key": "k"}
    assert [len(json.dumps(request.schema)) < 350 for request in model.requests] == [True, True]
    assert mismatches(patch, model.requests[1].schema) == []


def test_a_faulty_plan_that_the_model_copies_is_not_shown_to_it_again():
    model = Model(*[{"steps": [{"id": "a", "tool": "prise", "args": {"item": "oolong"}}]}] * 2, GOOD)
    make_plan(GOAL_CONTEXT, model)
    assert ["oolong" in prompt for prompt in model.prompts] == [False, True, False]
    assert "'prise'" in model.requests[2].messages[-1]["content"]
