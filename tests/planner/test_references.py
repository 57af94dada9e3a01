from typing import TypedDict

import pytest
from pydantic import BaseModel

import goalq
from goalq.plan import Plan
from goalq.serialization.json_codec import dumps
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_given_plan
from goalq_planner.planning.request import plan_request
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.structured_output import InvalidReply
from goalq_planner.streaming import Draft


class Line(BaseModel):
    sku: str


class Order(BaseModel):
    total: float
    customer: str
    lines: list[Line]


class Parcel(BaseModel):
    lines: list[Line]


class File(TypedDict):
    content: str


@goalq.tool(effect="read")
def find_order(number: str) -> Order:
    """Find an order."""


@goalq.tool(effect="read")
def read_file(path: str) -> File:
    """Read a file."""


@goalq.tool(effect="read")
def anything():
    """Return anything."""


@goalq.tool(effect="read")
def use(body: str = "", total: float = 0, amount: float = 0, amounts: list[float] = ()) -> str:
    """Use a value."""


@goalq.tool(effect="read")
def invert(matrix: list[list[float]]) -> list[list[float]]:
    """Invert a matrix."""


@goalq.tool(effect="read")
def pack(lines: list[Line]) -> Parcel:
    """Pack some lines."""


TOOLBOX = Toolbox.of(find_order, read_file, anything, use, invert, pack)
SOURCES = [
    {"id": "a", "tool": "find_order", "args": {"number": "A-1"}},
    {"id": "f", "tool": "read_file", "args": {"path": "x"}},
    {"id": "step_1", "tool": "anything", "args": {}},
    {"id": "2", "task": "Write"},
]


def reply(args, asks=True):
    steps = [*SOURCES, {"id": "z", "tool": "use", "args": args}]
    return dumps({"asks": {"z": "it"}, "steps": steps} if asks else {"steps": steps})


def read(args, goal="Do it", asks=True):
    return plan_request(GoalContext(goal, TOOLBOX)).read(reply(args, asks)).steps[-1].args


def test_the_planner_is_shown_what_tools_return():
    prompt = plan_request(GoalContext("Do it", TOOLBOX)).prompt(10_000)[-1]["content"]
    assert "Find an order. Returns {total: number, customer: string, lines: [{sku: string}]}" in prompt
    assert "Read a file. Returns {content: string}" in prompt


@pytest.mark.parametrize("asks", [True, False])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("{step_1}", "${step_1}"),
        ("{{step_1.output}}", "${step_1}"),
        ("{{ step_1.result.rows[0] }}", "${step_1.rows[0]}"),
        ("${{step_1}}", "${step_1}"),
        ("$step_1", "${step_1}"),
        ("<step_1_result>", "${step_1}"),
        ("[step_1]", "${step_1}"),
        ("Total: <step_1_result>, [a_result.total].", "Total: ${step_1}, ${a.total}."),
        ("{step1}", "${step_1}"),
        ("$var1.name$", "${step_1.name}"),
        ("$2", "${2}"),
        ("{result_of_step_2}", "${2}"),
        ("a.customer", "${a.customer}"),
        ("Dear {a.customer}, you paid $a.total.", "Dear ${a.customer}, you paid ${a.total}."),
        ("客户{a.customer}付了$a.total元", "客户${a.customer}付了${a.total}元"),
    ],
)
def test_another_notation_for_a_reference_is_understood(written, meant, asks):
    assert read({"body": written}, asks=asks) == {"body": meant}


@pytest.mark.parametrize(
    "text",
    [
        *("It costs $2 a day", "a.txt", r"\frac{a}{f}", "Hello {name}", "echo $HOME", "x{2}", "<a>hi</a>"),
        *(
            "See [2] and [a]",
            "rows[step_1]",
            "[step_1](https://example.com)",
            "<test_result>ok</test_result>",
        ),
    ],
)
def test_text_that_only_looks_like_one_stays(text):
    assert read({"body": text}) == {"body": text}


def second_of(first, second):
    content = dumps({"asks": {second["id"]: "it"}, "steps": [first, second]})
    return plan_request(GoalContext("Do it", TOOLBOX)).read(content).steps[-1].args


@pytest.mark.parametrize(
    "code",
    [
        "a = 2\nprint(f'{a}')",
        "for a in *.txt; do echo $a; done",
        "<?php $a = 1; echo $a;",
        "var1=x; echo $var1 {var1}",
        "def show(a, b):\n    return f'{a}'",
    ],
)
def test_a_variable_that_the_text_itself_defines_stays(code):
    assert read({"body": code}) == {"body": code}


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("It costs $2.50", None),
        ("$2.50", None),
        ("It costs $2,000", None),
        ("[0-9]{2} or (ab){2}", None),
        ("SELECT ${2} WHERE id = $2", None),
        ("$2 * 3", "${2} * 3"),
    ],
)
def test_a_number_is_no_step_in_a_price_a_pattern_or_a_query(text, meant):
    second = {"id": "3", "tool": "use", "args": {"body": text}, "depends_on": ["2"]}
    assert second_of({"id": "2", "tool": "anything"}, second) == {"body": meant or text}


@pytest.mark.parametrize(
    ("tool", "parameter", "meant"), [("invert", "matrix", "${a}"), ("pack", "lines", "${a.lines}")]
)
def test_a_list_is_not_wrapped_in_another(tool, parameter, meant):
    first, second = ({"id": n, "tool": tool, "args": {parameter: v}} for n, v in (("a", []), ("b", "${a}")))
    assert second_of(first, second) == {parameter: meant}


def test_a_placeholder_that_the_user_wrote_stays():
    assert read({"body": "{step_1}"}, goal="Save the template {step_1}") == {"body": "{step_1}"}


@pytest.mark.parametrize(
    ("args", "fault"),
    [
        ({"body": "{{step_7.output}}"}, "the placeholder {{step_7.output}}, which names no earlier step"),
        ({"body": "{previous_result}"}, "names no earlier step"),
        ({"body": "${a.name}"}, "no field 'name'. The fields there are: total, customer, lines."),
        ({"body": "${a.lines.sku}"}, "That value is a list"),
        ({"body": "${a.total.euros}"}, "That value is a plain number"),
        ({"body": "${a.lines}"}, "passes the list ${a.lines} as 'body', which takes one value"),
        ({"amount": "${a}"}, "passes the whole of ${a} as 'amount'"),
    ],
)
def test_a_reference_that_leads_nowhere_is_sent_back(args, fault):
    with pytest.raises(InvalidReply) as raised:
        read(args)
    assert fault in " ".join(raised.value.faults)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"body": "${f}\nmore"}, {"body": "${f.content}\nmore"}),
        ({"body": "${f.result}"}, {"body": "${f.content}"}),
        ({"total": "${a}"}, {"total": "${a.total}"}),
        ({"amounts": "${a.total}"}, {"amounts": ["${a.total}"]}),
        ({"body": "${2.output}"}, {"body": "${2}"}),
        ({"body": "${step_1.result}"}, {"body": "${step_1.result}"}),
        ({"body": "${a.lines[0].sku}"}, {"body": "${a.lines[0].sku}"}),
    ],
)
def test_a_reference_is_fitted_to_its_parameter(written, meant):
    assert read(written) == meant


def test_a_reply_without_asks_keeps_its_references_as_written():
    assert read({"body": "${f}\nmore"}, asks=False) == {"body": "${f}\nmore"}


def test_a_step_that_starts_early_is_the_step_of_the_whole_plan():
    draft = Draft(GoalContext("Do it", TOOLBOX), {}, tasks=True)
    last = draft.new_steps(reply({"body": "{{f}}"})[:-2])[-1]
    assert (last.id, last.args, last.serves) == ("z", {"body": "${f.content}"}, "it")


@pytest.mark.parametrize(("field", "refused"), [("totl", True), ("total", False), ("undeclared", False)])
def test_a_persons_plan_is_refused_only_for_a_misspelt_field(field, refused):
    plan = Plan(steps=[SOURCES[0], {"id": "z", "tool": "use", "args": {"amount": f"${{a.{field}}}"}}])
    faults = check_given_plan(plan, TOOLBOX)
    assert ["Did you mean 'total'?" in fault.message for fault in faults] == [True] * refused


def test_a_longer_word_of_the_users_does_not_make_a_placeholder_text():
    assert read({"body": "$a.customer"}, goal="Fill in $a.customers") == {"body": "${a.customer}"}


def test_a_placeholder_may_name_a_dependency_that_is_written_later():
    first = {"id": "z", "tool": "use", "args": {"body": "{{a.customer}}"}, "depends_on": ["a"]}
    plan = plan_request(GoalContext("Do it", TOOLBOX)).read(dumps({"steps": [first, SOURCES[0]]}))
    assert plan.steps[0].args == {"body": "${a.customer}"}


def test_a_reference_to_an_argument_becomes_its_value_and_keeps_the_order():
    written = reply({"body": "Order ${a.number}", "total": "${f.content}"})
    step = plan_request(GoalContext("Do it", TOOLBOX)).read(written).steps[-1]
    assert (step.args, step.depends_on) == ({"body": "Order A-1", "total": "${f.content}"}, ["a"])


def test_a_constant_written_as_a_reference_is_that_constant():
    assert read({"total": "${7.5}", "amount": "${true}", "body": "${2}"}) == {
        "total": 7.5,
        "amount": True,
        "body": "${2}",
    }


@pytest.mark.parametrize(
    ("written", "fault"),
    [
        ("${find_order('A-1').total}", "calls 'find_order' inside an argument"),
        ("${$}{find_order('A-1')}", "calls 'find_order' inside an argument"),
        ("Total: {{ find_order(number='A-1') }}", "calls 'find_order' inside an argument"),
        ("$anything()", "calls 'anything' inside an argument"),
        ("${$}{order_id}", r"passes \${order_id}, which is no step's result"),
        ("${my_location}", r"passes \${my_location}, which is no step's result. Write the value in plain"),
    ],
)
def test_a_call_or_an_escaped_reference_as_an_argument_is_sent_back(written, fault):
    with pytest.raises(InvalidReply, match=fault):
        read({"body": written})


@pytest.mark.parametrize(
    ("written", "goal", "asks"),
    [
        ("echo ${$}{HOME}", "Do it", True),
        ("f'{len(rows)}' or find_order(1)", "Do it", True),
        ("${$}{HOME}", "Send the text ${HOME}", True),
        ("{{find_order(1)}}", "Save the template {{find_order(1)}}", True),
        ("${$}{HOME}", "Do it", False),
    ],
)
def test_code_and_the_users_own_text_may_look_like_a_call_or_a_reference(written, goal, asks):
    assert read({"body": written}, goal, asks) == {"body": written}
