from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any
from uuid import UUID, uuid4

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from goalq.errors import NoJsonForm
from goalq.serialization.json_codec import dumps
from goalq.serialization.jsonable import to_json
from goalq.tools.errors import BadArguments
from goalq.tools.tool import tool


class Size(Enum):
    SMALL = "s"


@dataclass
class Line:
    price: Decimal
    size: Size = Size.SMALL


class Order(BaseModel):
    due: date = Field(alias="dueDate")
    tags: set[str] = set()


class Ticket(BaseModel):
    id: UUID = Field(default_factory=uuid4)


class Reading(BaseModel):
    value: float


def taking(annotation):
    def function(x): ...

    function.__annotations__["x"] = annotation
    return tool(function)


@pytest.mark.parametrize(
    ("annotation", "spellings", "form", "typed"),
    [
        (float, [5, 5.0, "5"], 5.0, 5.0),
        (int, [10**30, str(10**30)], 10**30, 10**30),
        (Decimal, [19.9, "19.90"], "19.9", Decimal("19.9")),
        (Decimal, [100, "1E+2", "100.00"], "100", Decimal(100)),
        (Decimal, ["1." + "1" * 40], "1." + "1" * 40, Decimal("1." + "1" * 40)),
        (set[str], [list("dcbae"), list("abcdea")], list("abcde"), set("abcde")),
        (Line, [{"price": 2}, {"price": "2.0", "size": "s"}], {"price": "2", "size": "s"}, Line(Decimal(2))),
        (
            Order,
            [{"dueDate": "2026-01-05", "tags": list("cbad")}],
            {"dueDate": "2026-01-05", "tags": list("abcd")},
            Order(dueDate=date(2026, 1, 5), tags=set("abcd")),
        ),
        (SecretStr, ["hunter2"], "hunter2", SecretStr("hunter2")),
        (Annotated[int, AfterValidator(lambda yuan: yuan * 100)], [3], 3, 300),
    ],
)
def test_equal_calls_have_one_form_that_means_the_same(annotation, spellings, form, typed):
    subject = taking(annotation)
    for spelling in [*spellings, form]:
        assert dumps(subject.canonical({"x": spelling})) == dumps({"x": form})
    assert subject.typed({"x": form}) == {"x": typed}


def test_defaults_are_filled_in_unless_they_vary_or_are_secret():
    @tool
    def send(
        ticket: Ticket,
        rate: float = 1,
        note: str = None,  # noqa: RUF013
        key: SecretStr = SecretStr("hunter2"),  # noqa: B008
        at: datetime = Field(default_factory=datetime.now),  # noqa: B008
    ): ...

    form = send.canonical({"ticket": {}})
    assert dumps(form) == dumps(send.canonical(form)) == '{"ticket":{},"rate":1.0,"note":null}'
    assert send.typed(form)["key"].get_secret_value() == "hunter2"
    assert isinstance(send.typed(form)["at"], datetime)
    assert "hunter2" not in dumps(send.parameters)


def test_json_values_pass_unchanged():
    value = {
        "big": 2**80,
        "empty": [],
        "none": {},
        "floats": [0.1, 1.0, 1e300],
        "文": "你好",
        "no": [None, False],
    }
    subject = taking(Any)
    assert dumps(to_json(subject.typed(subject.canonical({"x": value}))["x"])) == dumps(value)


def test_every_fault_is_named():
    @tool
    def ship(line: Line, count: int, to: str): ...

    args = {"line": {"price": "much"}, "count": "${a}", "too": "x"}
    unknown, missing, price = ship.argument_faults(args, unresolved=["count"])
    assert unknown == "Argument 'too' is unknown; the tool takes line, count, to."
    assert missing == "Argument 'to' is missing."
    assert price.startswith("Argument 'line.price' is not valid")
    with pytest.raises(BadArguments, match="'count' is not valid"):
        ship.canonical(args)


@pytest.mark.parametrize(
    ("annotation", "value"), [(float, "nan"), (Reading, {"value": "inf"}), (Decimal, "NaN")]
)
def test_numbers_must_be_finite(annotation, value):
    with pytest.raises(BadArguments, match="finite"):
        taking(annotation).canonical({"x": value})


@pytest.mark.parametrize(
    ("rule", "small", "large"),
    [
        (True, True, True),
        (lambda amount: amount > Decimal(100), False, True),
        (lambda args: args["amount"] > 100 and args["to"] == "me", False, True),
        (lambda **args: args["amount"] > 100, False, True),
        (lambda amount: 1 / 0, True, True),
    ],
)
def test_approval_rules(rule, small, large):
    @tool(approval=rule)
    def refund(amount: Decimal, to: str = "me"): ...

    assert [refund.needs_approval({"amount": amount}) for amount in ("5", "500")] == [small, large]


def test_results_get_a_json_form():
    shared = [1]
    value = (
        Line(Decimal("19.90")),
        Order(dueDate="2026-01-05"),
        {3: {10, 9}, date(2026, 1, 5): b"hi"},
        shared,
        shared,
    )
    assert to_json(value) == [
        {"price": "19.90", "size": "s"},
        {"dueDate": "2026-01-05", "tags": []},
        {"3": [9, 10], "2026-01-05": "hi"},
        [1],
        [1],
    ]


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: {"rows": [float("nan")]}, r"at rows\.0 .*finite"),
        (lambda: Reading(value=float("inf")), "finite"),
        (object, "type object"),
        (lambda: iter(int, 1), "iterator"),
        (lambda: b"\xff", "save_artifact"),
        (circular, "contains itself"),
        (lambda: nested(5000), "nested more than 64"),
        (lambda: {1: "a", "1": "b"}, "two of its keys"),
        (lambda: 10**5000, "digits"),
    ],
)
def test_values_with_no_json_form(make, words):
    with pytest.raises(NoJsonForm, match=words):
        to_json(make())


def test_a_default_with_no_json_form_arrives_as_itself():
    unset = object()
    subject = tool(lambda x=unset: x is unset, name="subject")
    assert subject.run(subject.typed(subject.canonical({})))
