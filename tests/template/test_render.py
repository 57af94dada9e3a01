"""Reading a template and filling it in, with no store."""

import random

import pytest

from goalq import InvalidInput, InvalidPlan, Step
from goalq.goal.parse import parse_spec
from goalq.plan.references import referenced, resolve, resolve_text
from goalq.template.parameterise import parameterise
from goalq.template.parse import parse_template
from goalq.template.render import fill

TRIP = {
    "goal": "去${params.city}住${params.nights}晚",
    "params": {"city": "string", "nights": {"type": "integer", "minimum": 1, "default": 2}},
    "steps": [
        {"id": "hotel", "tool": "hotel", "args": {"city": "${params.city}", "nights": "${params.nights}"}},
        {"id": "tell", "task": "Sum up ${hotel} in ${params.city}"},
    ],
}


def test_values_keep_their_types_and_results_are_left_for_later():
    plan = fill(parse_template(TRIP), {"city": "杭州"})
    assert plan.goal == "去杭州住2晚"
    assert plan.steps[0].args == {"city": "杭州", "nights": 2}
    assert plan.steps[1].task == "Sum up ${hotel} in 杭州"


def test_text_is_read_as_json_only_where_text_does_not_fit():
    plan = fill(parse_template(TRIP), {"city": "007", "nights": "3"})
    assert plan.steps[0].args == {"city": "007", "nights": 3}


def test_every_bad_value_is_named_at_once():
    with pytest.raises(InvalidInput) as refused:
        fill(parse_template(TRIP, "trip"), {"citty": "杭州", "nights": 0})
    assert str(refused.value).splitlines() == [
        "The template 'trip' has no parameter 'citty'. Did you mean 'city'?",
        "The template 'trip' needs a value for 'city'.",
        "The template 'trip' has a bad value for 'nights': 0 is less than the minimum of 1.",
    ]


def test_no_value_can_form_a_reference():
    args = {"whole": "${params.a}", "joined": "$${params.a}${params.b}{secret} ${x}", "deep": ["${params}"]}
    steps = [{"id": "x", "task": "x"}, {"id": "secret", "task": "s"}, {"id": "t", "tool": "t", "args": args}]
    template = parse_template({"params": ["a", "b"], "steps": steps, "goal": "${params.a}${params.b}"})
    rng, pieces = random.Random(5), ["$", "{", "}", "${", "secret", "${secret}", "${$}", "${params.b}", "茶"]
    for _ in range(300):
        a, b = ("".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in "ab")
        plan = fill(template, {"a": a, "b": b})
        step = plan.steps[2]
        assert referenced(step, {"x", "secret"}) == ["x"] and plan.goal == a + b
        expected = {"whole": a, "joined": f"${a}{b}{{secret}} X", "deep": [{"a": a, "b": b}]}
        assert resolve(step.args, {"x": "X", "secret": "LEAK"}) == expected


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"goal": "${params.cty}"}, "not among the params. Did you mean 'city'?"),
        ({"params": {"city": {"type": "town"}, "nights": None}}, "'city' needs a JSON schema"),
        ({"params": {"city": {"type": "string", "default": 3}, "nights": None}}, "default of the parameter"),
        ({"params": 3}, "params should be an object"),
        ({"steps": [{"id": "params", "task": "x"}]}, "no step can have the id"),
        ({"steps": [{"id": "a", "tool": "x", "aproval": True}]}, "Did you mean 'approval'?"),
        ({"steps": []}, "has no steps"),
    ],
)
def test_a_faulty_template_is_refused(change, words):
    with pytest.raises(InvalidPlan) as refused:
        parse_template(TRIP | change)
    assert words in str(refused.value)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"template": "../../secrets"}, "should be a template's name"),
        ({"template": "trip", "plan": TRIP}, "both a plan and a template"),
        ({"goal": "Go", "params": {"city": "x"}}, "no template"),
        ({"plan": TRIP, "params": ["x"]}, "params should be an object"),
    ],
)
def test_a_request_that_misuses_a_template_is_refused(fields, words):
    with pytest.raises(InvalidInput, match=words):
        parse_spec(fields)


def test_saving_changes_only_values_that_stand_alone():
    steps = [
        Step(id="tea", tool="tea", args={"item": "tea", "count": 3, "note": "3 teas, 13 cups, 3.5 l of tea"}),
        Step(id="tell", task="买3份tea：${tea}, steam"),
    ]
    template = parse_template(parameterise("Buy 3 tea for ${HOME}", steps, {"item": "tea", "count": "3"}))
    assert template.params == {"item": {"type": "string"}, "count": {"type": "number"}}
    plan = fill(template, {"item": "milk", "count": "4"})
    assert plan.goal == "Buy 4 milk for ${HOME}" and plan.steps[0].tool == "tea"
    assert plan.steps[0].args == {"item": "milk", "count": 4, "note": "4 teas, 13 cups, 3.5 l of milk"}
    assert resolve_text(plan.steps[1].task, {"tea": "T"}) == "买4份milk：T, steam"
    with pytest.raises(InvalidInput, match="'item' would change nothing"):
        parameterise("Buy tea", steps, {"item": "coffee"})


@pytest.mark.parametrize(
    ("examples", "values", "lists"),
    [
        ({"city": "Oslo"}, {"city": "杭州"}, [["杭州", "Rome"]]),
        ({"cities": ["Oslo", "Rome"]}, {"cities": ["杭州"]}, [None, "${params:cities}"]),
    ],
)
def test_a_written_list_or_one_of_its_items_can_become_a_parameter(examples, values, lists):
    steps = [Step(id="a", task="Describe ${item}", for_each=["Oslo", "Rome"])]
    plan = fill(parse_template(parameterise("Describe them", steps, examples)), values)
    assert [step.for_each for step in plan.steps] == lists
