from datetime import date
from decimal import Decimal

import pytest

from goalq.errors import InvalidInput, InvalidPlan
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


@pytest.mark.parametrize(
    ("a", "test", "b", "expected"),
    [
        ("1000.00", "<=", "200.00", False),
        ("90.00", "<=", "200.00", True),
        (" 1E+3", ">", "２００", True),
        (Decimal("0.10"), "==", 0.1, True),
        (Decimal("200.00"), "in", ["200"], True),
        ("200.00", "==", "200.0", False),
        ("2026-01-05T09:00:00+08:00", "<", "2026-01-05T02:00:00Z", True),
        ("2026-01-05T23:00:00", "<=", date(2026, 1, 5), True),
        ("9:30", "<", "17:00", True),
        ("apple", "<", "pear", True),
        ("Yes", "==", True, True),
        ("No", "or", "否", False),
        (" ", "or", "0.00", False),
        ("kim@example.com", "and", "TRK-17", True),
    ],
)
def test_values_compare_as_what_they_are(a, test, b, expected):
    assert Condition(f"${{a}} {test} ${{b}}").holds({"a": a, "b": b}) is expected


@pytest.mark.parametrize(
    ("a", "test", "b"),
    [
        ("1,000.00", "<=", "200.00"),
        ("$1000", "<=", "$200"),
        ("12/01/2025", "<", "01/02/2026"),
        ("2026-01-05T09:00:00Z", "<", "2026-01-05T10:00:00"),
        ("0,00", "!=", 0),
        ("Nein", "!=", False),
        ("declined", "and", True),
    ],
)
def test_a_value_with_no_single_reading_is_refused_by_name(a, test, b):
    with pytest.raises(BadCondition) as refusal:
        Condition(f"${{row.a}} {test} ${{row.b}}").holds({"row": {"a": a, "b": b}})
    assert "${row.a}" in str(refusal.value) and a in str(refusal.value)


def test_a_parameter_that_its_condition_cannot_read_is_refused_before_anything_runs():
    steps = [{"id": "a", "tool": "t", "when": "${params.approved}"}]
    template = parse_template({"params": {"approved": {}}, "steps": steps})
    assert not Condition(fill(template, {"approved": "No"}).steps[0].when).holds({})
    with pytest.raises(InvalidInput, match=r"params\.approved.*Nein"):
        fill(template, {"approved": "Nein"})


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
