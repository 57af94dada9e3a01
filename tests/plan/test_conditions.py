import pytest

from goalq.errors import InvalidPlan
from goalq.plan.conditions import BadCondition, Condition
from goalq.plan.graph import dependency_graph
from goalq.plan.load import read_plan_file
from goalq.plan.parse import parse_plan
from goalq.template.parse import parse_template
from goalq.template.render import fill
from goalq_planner.drawing import mermaid, outline

HOSTILE = "x' or True or '${secret}"
VALUES = {
    "order": {"state": "lost", "paid": 129.5, "tags": ["vip", 7], "note": HOSTILE, "code": "007"},
    "订单": {"状态": "丢失"},
    "gone": None,
    "said": "False",
    "count": "12",
    "json": '{"ok": true}',
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${order.state} == 'lost' and ${order.paid} < 500", True),
        ('${order.state} != "lost" or not ${order.tags}', False),
        ("'丢失' == ${订单.状态} and\n  -1 < ${order.paid} <= 129.5", True),
        ("'${order.state}-${count}' == 'lost-12'", True),
        ("${order.state} in ['lost', ${gone}] and 'os' in ${order.state} and 'paid' in ${order}", True),
        ("'7' in ${order.tags} and 'vi' not in ${order.tags}", True),
        ("${gone} == null and ${gone.paid} is None", True),
        ("${gone.paid} < 500 or 'a' in ${gone}", False),
        ("'refund' in ${order} and ${order.refund}", False),
        ("${said}", False),
        ("${count} > 9 and ${json.ok} == true", True),
        ("${order.code} == '7' or ${json.ok} == 1", False),
        ("${order.note} == 'x'", False),
        ("'${order.note}' == 'x'", False),
    ],
)
def test_a_condition_has_its_plain_meaning(text, expected):
    assert Condition(text).holds(VALUES) is expected


def test_values_without_an_order_are_named():
    with pytest.raises(BadCondition, match=r"cannot order .*lost.* and .*500"):
        Condition("${order.state} < 500").holds(VALUES)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("${a.state} == lost", "lost at character 15 is unknown. Write 'lost'"),
        ("${a.状态} == '丢' and len(${a})", "'len(${a})' at character 20 is not allowed"),
        ("${a} = 1", "at character 6"),
        ("${a} == “lost”", "invalid character '“'"),
        ("${a}.state", "'${a}.state' at character 1"),
        ("${a} + 1 > 2", "not allowed"),
        ("_ == ${a}", "_ at character 1 is unknown"),
        (" ", "1 to 10,000 characters"),
        ("not " * 2000 + "1", "bad `when`"),
        ("${nobody} == 1", "refers to ${nobody}, but no step has that id"),
        ("${item} == 1", "only in the args, task or when of a step with for_each"),
    ],
)
def test_a_bad_condition_is_refused_with_its_place(text, words):
    with pytest.raises(InvalidPlan) as refusal:
        parse_plan([{"id": "a", "tool": "t"}, {"id": "b", "tool": "t", "when": text}])
    assert "Step 'b'" in str(refusal.value) and words in str(refusal.value)


def test_a_condition_in_a_file_is_a_dependency_and_is_drawn(tmp_path):
    file = tmp_path / "plan.yaml"
    file.write_text("- {id: a, tool: t, when: false}\n- id: b\n  tool: t\n  when: ${a.n} > 2\n")
    plan = parse_plan(read_plan_file(str(file)))
    assert dependency_graph(plan.steps) == {"a": [], "b": ["a"]}
    assert "b: t() (when ${a.n} > 2)  <- a" in outline(plan)[1] and "when false" in mermaid(plan)


@pytest.mark.parametrize("value", [HOSTILE, "a\\'\n\"", -1.5, None, [1, {"k": "${x}"}]])
def test_a_templates_parameter_stays_data_in_a_condition(value):
    when = "${params.v} == ${a} and '<${params.v}>' == '<${a}>'"
    steps = [{"id": "a", "tool": "t"}, {"id": "b", "tool": "t", "when": when}]
    plan = fill(parse_template({"params": {"v": {"default": None}}, "steps": steps}), {"v": value})
    assert dependency_graph(plan.steps)["b"] == ["a"]
    condition = Condition(plan.steps[1].when)
    assert condition.holds({"a": value}) and not condition.holds({"a": "other"})
