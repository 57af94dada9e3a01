from typing import TypedDict

import pytest
from pydantic import BaseModel

import goalq
from goalq.errors import JobFailed
from goalq.plan import Plan
from goalq.serialization.json_codec import dumps
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_given_plan
from goalq_planner.planning.request import plan_request
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.strategies.first_plan import first_plan
from goalq_planner.streaming import Draft
from tests.planner.fakes import Model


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


def reply(args, **fields):
    return dumps({"steps": [*SOURCES, {"id": "z", "tool": "use", "args": args, **fields}]})


def read(args, goal="Do it", **fields):
    """Return the last step's arguments, and what the model, which changes nothing, was then asked."""
    model = Model(reply(args, **fields), {})
    plan = first_plan(GoalContext(goal, TOOLBOX, strategy="plan"), model)
    return plan.steps[-1].args, "".join(request.messages[-1]["content"] for request in model.requests[1:])


def faults(args, **fields):
    with pytest.raises(JobFailed) as raised:
        first_plan(GoalContext("Do it", TOOLBOX, strategy="plan"), Model(reply(args, **fields)))
    return raised.value.message


def test_the_planner_is_shown_what_tools_return():
    @goalq.tool
    def stock() -> dict[str, int]:
        """Count the stock."""

    prompt = plan_request(GoalContext("Do it", TOOLBOX.plus(stock))).prompt(10_000)[-1]["content"]
    assert "Find an order. Returns {total: number, customer: string, lines: [{sku: string}]}" in prompt
    assert "Count the stock. Returns {[any key]: integer}" in prompt
    assert "Use a value. Returns string" in prompt


@pytest.mark.parametrize(
    "text",
    [
        *("#E1", "<result from a>", "{step_1}", "{{step_7.output}}", "{{ name }}", "$step_1", "[step_1]"),
        *("$var1.name$", "a.customer", "Dear {a.customer}", "客户{a.customer}付了", "Dear [insert name],"),
        *("<order id>", "${$}{order_id}", "Total: {{ find_order(number='A-1') }}", "$anything()"),
        *("${2.output}",),
    ],
)
def test_text_like_a_placeholder_is_queried_and_never_changed(text):
    args, asked = read({"body": text})
    assert args == {"body": text}
    assert "Step 'z'" in asked


@pytest.mark.parametrize(
    "text",
    [
        *(
            "It costs $2 a day",
            "$2.50",
            "awk '{print $2}'",
            r"\frac{a}{f}",
            "Hello {name}",
            "x{2}",
            "#E1F5FE",
        ),
        *("<a>hi</a>", "See [2]", "rows[step_1]", "[step_1](https://example.com)", "[0-9]{2}", "[URGENT] Hi"),
        *("SELECT ${2} WHERE id = $2", "echo ${$}{HOME} $PATH", "f'{len(rows)}' or find_order(1)"),
        *("${f.content}\nmore", "${a.lines[0].sku}", "${step_1.result}"),
    ],
)
def test_other_text_costs_no_call(text):
    assert read({"body": text}) == ({"body": text}, "")


def test_a_whole_object_inside_a_text_is_queried_and_never_changed():
    args, asked = read({"body": "${f}\nmore"})
    assert args == {"body": "${f}\nmore"}
    assert "Step 'z' puts all of ${f} in a text, as JSON. Its fields are: content." in asked


def test_a_placeholder_that_the_user_wrote_costs_no_call():
    assert read({"body": "{step_1}"}, goal="Save the template {step_1}") == ({"body": "{step_1}"}, "")


@pytest.mark.parametrize(
    ("args", "fault"),
    [
        ({"body": "${a.number}"}, "no field 'number'. The fields there are: total, customer, lines."),
        ({"body": "${a.lines.sku}"}, "That value is a list"),
        ({"body": "${a.total.euros}"}, "That value is a plain number"),
        ({"body": "${a.lines}"}, "passes the list ${a.lines} as 'body', which takes one value"),
        ({"total": "${a}"}, "passes the whole of ${a} as 'total'"),
        ({"body": "${my_location}"}, "no step has that id"),
    ],
)
def test_a_reference_that_leads_nowhere_is_sent_back(args, fault):
    assert fault in faults(args)


@pytest.mark.parametrize("key", ["condition", "if", "only_if"])
def test_an_unknown_key_that_holds_a_reference_is_sent_back(key):
    assert f"unknown key {key!r}" in faults({}, **{key: "${a.total} < 200"})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"body": "${f}"}, {"body": "${f.content}"}),
        ({"amounts": "${a.total}"}, {"amounts": ["${a.total}"]}),
    ],
)
def test_a_reference_with_one_reading_is_fitted_to_its_parameter(written, meant):
    assert read(written) == (meant, "")


@pytest.mark.parametrize(
    ("tool", "parameter", "meant"), [("invert", "matrix", "${a}"), ("pack", "lines", "${a.lines}")]
)
def test_a_list_is_not_wrapped_in_another(tool, parameter, meant):
    steps = [{"id": n, "tool": tool, "args": {parameter: v}} for n, v in (("a", []), ("b", "${a}"))]
    assert first_plan(GoalContext("Do it", TOOLBOX), Model({"steps": steps})).steps[1].args == {
        parameter: meant
    }


@pytest.mark.parametrize(("items", "queried"), [("${a.lines}", True), ("${a.customer}", False)])
def test_a_list_of_one_reference_stays_and_is_queried_if_that_is_a_list(items, queried):
    assert bool(read({"body": "Hi ${item}"}, for_each=[items])[1]) == queried


def test_a_step_starts_early_only_as_the_whole_plan_has_it():
    def started(body):
        draft = Draft(GoalContext("Do it", TOOLBOX), {}, tasks=True)
        return {step.id: step.args for step in draft.new_steps(reply({"body": body})[:-2])}

    assert started("${f}")["z"] == {"body": "${f.content}"}
    assert list(started("{{f}}")) == ["a", "f", "step_1", "2"]


@pytest.mark.parametrize(("field", "refused"), [("totl", True), ("total", False), ("undeclared", False)])
def test_a_persons_plan_is_refused_only_for_a_misspelt_field(field, refused):
    plan = Plan(steps=[SOURCES[0], {"id": "z", "tool": "use", "args": {"amount": f"${{a.{field}}}"}}])
    faults = check_given_plan(plan, TOOLBOX)
    assert ["Did you mean 'total'?" in fault.message for fault in faults] == [True] * refused
