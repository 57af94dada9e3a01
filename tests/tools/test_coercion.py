"""Arguments of the wrong JSON type, bound arguments, and the types of other libraries."""

import functools
import socket
from datetime import timedelta
from typing import NotRequired, TypedDict

import numpy
import pandas
import pytest
from pydantic import BaseModel, StrictInt, create_model

import goalq
from goalq.errors import NoJsonForm
from goalq.serialization.json_codec import dumps
from goalq.serialization.jsonable import to_json
from goalq.tools.errors import BadArguments
from goalq_workers.testing import local_goalq
from tests.tools.calls import invoke


class Changes(BaseModel):
    owner: str | None = None
    due: str | None = None


class Address(TypedDict):
    zip: str
    floor: NotRequired[int]


def python_tool(annotation):
    def echo(x):
        return x

    echo.__annotations__ = {"x": annotation, "return": annotation}
    return goalq.tool(echo)


def schema_tool(annotation):
    schema = create_model("Arguments", x=(annotation, ...)).model_json_schema()
    return goalq.tool_from_schema("echo", "", schema, lambda x: x)


either = pytest.mark.parametrize("make", [python_tool, schema_tool])


@either
@pytest.mark.parametrize(
    ("annotation", "written", "received"),
    [
        (str, 80412, "80412"),
        (str, 19.9, "19.9"),
        (str, '["red"]', '["red"]'),
        (int, "007", 7),
        (int, 5.0, 5),
        (float, 5.0, 5.0),
        (bool, "yes", True),
        (int | str, "5", "5"),
        (list[str], '["red", "late"]', ["red", "late"]),
        (list[str] | None, [1, "b"], ["1", "b"]),
        (tuple[int, str], ["1", 2], [1, "2"]),
        (Changes, '{"owner": 7, "due": null}', {"owner": "7", "due": None}),
    ],
)
def test_one_rule_for_all_tools(make, annotation, written, received):
    assert dumps(invoke(make(annotation), {"x": written}, as_written=True)) == dumps(received)


@either
@pytest.mark.parametrize(
    ("annotation", "written"),
    [
        (str, True),
        (str, None),
        (str, {"id": 1}),
        (int, 1.5),
        (float, "12,50"),
        (float, "NaN"),
        (list[str], "red"),
    ],
)
def test_what_is_not_converted(make, annotation, written):
    with pytest.raises(BadArguments, match="'x' is not valid"):
        make(annotation).canonical({"x": written})


@either
def test_a_float_written_for_a_string_is_sent_back(make):
    """It may have been the version 1.10."""
    assert make(str).argument_faults({"x": 1.10})
    assert not make(str).argument_faults({"x": 80412})


def test_pydantics_own_rules_stand():
    with pytest.raises(BadArguments):
        python_tool(StrictInt).canonical({"x": "5"})
    assert python_tool(tuple[timedelta, str]).typed({"x": [30, 1]}) == {"x": (timedelta(seconds=30), "1")}


def test_a_model_keeps_the_fields_that_were_set():
    update = python_tool(Changes)
    calls = [{"x": changes} for changes in ({"owner": None}, {"due": None}, {})]
    assert [update.canonical(args) for args in calls] == calls
    assert update.canonical_with_defaults(calls[0]) == {"x": {"owner": None, "due": None}}


def sell(item: str, shop: str, password: str, client: socket.socket):
    """Sell an item.

    Args:
        item: what to sell
        password: the till's
    """
    return [item, shop, password]


@pytest.mark.parametrize("wrap", [lambda bound: bound, lambda bound: functools.update_wrapper(bound, sell)])
def test_bound_arguments_are_hidden_and_fixed(wrap):
    bound = wrap(functools.partial(sell, shop="north", password="hunter2", client=object()))
    subject = goalq.tool(bound, approval=lambda shop: shop != "north")
    assert (subject.name, subject.description) == ("sell", "Sell an item.")
    assert subject.parameters["properties"] == {"item": {"type": "string", "description": "what to sell"}}
    assert subject.canonical({"item": "tea"}) == {"item": "tea"}
    assert invoke(subject, {"item": "tea"}) == ["tea", "north", "hunter2"]
    assert not subject.needs_approval({"item": "tea"})
    with pytest.raises(BadArguments, match=r"'shop' is unknown; the tool takes item\.$"):
        subject.canonical({"item": "tea", "shop": "south"})


def test_a_typed_dict_from_typing():
    subject = python_tool(list[Address] | None)
    assert invoke(subject, {"x": [{"zip": 80412}]}) == [{"zip": "80412"}]
    assert subject.output_schema["anyOf"][0]["items"]["required"] == ["zip"]


def test_numpy_and_pandas_results():
    table = pandas.DataFrame({"shop": ["n", "s", "n"], "units": [3, 0, 4], "price": [1.5, None, 2]})
    results = [
        (table.units.sum(), 7),
        (table.units.any(), True),
        (table.shop.unique(), ["n", "s"]),
        (table.groupby("shop").units.sum(), {"n": 7, "s": 0}),
        (table.groupby("shop")[["units"]].sum(), [{"shop": "n", "units": 7}, {"shop": "s", "units": 0}]),
        (table[table.units == 0], [{"shop": "s", "units": 0, "price": None}]),
        (numpy.eye(2, dtype="float32"), [[1.0, 0.0], [0.0, 1.0]]),
        (numpy.datetime64("2026-01-05", "ns"), "2026-01-05T00:00:00.000000000"),
        ({numpy.int64(1): pandas.NaT}, {"1": None}),
        (create_model("Total", units=(object, ...))(units=table.units.sum()), {"units": 7}),
    ]
    for value, stored in results:
        assert dumps(to_json(value)) == dumps(stored)
    with pytest.raises(NoJsonForm, match="same label twice"):
        to_json(table.set_index("shop").units)


def test_a_number_from_an_earlier_step_reaches_a_string_parameter():
    @goalq.tool
    def notify(customer: str) -> str:
        return customer

    find = goalq.tool(lambda: {"id": 80412}, name="find")
    steps = [{"id": "a", "tool": "find"}, {"id": "b", "tool": "notify", "args": {"customer": "${a.id}"}}]
    with local_goalq(find, notify) as client:
        assert client.submit("Notify", plan=steps).wait(timeout=30).answer == "80412"
