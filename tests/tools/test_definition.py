import socket
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from goalq.agents import Agent
from goalq.tools.docstrings import read_docstring
from goalq.tools.errors import BadTool
from goalq.tools.hooks import around_tool_call, on_worker_start
from goalq.tools.tool import tool
from goalq.tools.toolbox import Toolbox


@dataclass
class Book:
    title: str


class Node(BaseModel):
    children: list["Node"] = []


def test_a_tool_is_still_a_function_and_is_unsafe_by_default():
    @tool
    def double(number: int) -> int:
        """Double it."""
        return 2 * number

    assert (double(4), double.__name__, double.description) == (8, "double", "Double it.")
    assert (double.effect, double.retries, double.timeout, double.is_async) == ("unsafe", 0, None, False)


def test_the_schema_holds_only_what_a_model_needs():
    @tool
    def order(
        book: "Book",
        title: Annotated[str, "As printed"],
        count: int = Field(1, ge=1, description="Copies"),
        speed: Literal["slow", "fast"] | None = None,
    ) -> "OnlyForTypeCheckers":  # noqa: F821
        """Order a book.

        Args:
            speed: How soon
        """

    assert order.description == "Order a book."
    assert order.parameters == {
        "type": "object",
        "properties": {
            "book": {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]},
            "title": {"type": "string", "description": "As printed"},
            "count": {"type": "integer", "minimum": 1, "default": 1, "description": "Copies"},
            "speed": {"type": "string", "enum": ["slow", "fast"], "description": "How soon"},
        },
        "required": ["book", "title"],
    }


def test_a_recursive_type_keeps_its_definition():
    @tool
    def walk(tree: Node): ...

    assert walk.parameters["$defs"]["Node"]["properties"]["children"]["items"] == {"$ref": "#/$defs/Node"}


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    a (int): one\n        and more\n    b: two\n",
        "Parameters\n----------\na : int\n    one\n    and more\nb\n    two\n",
        ":param int a: one\n    and more\n:type b: str\n:param b: two\n",
        "参数：\n    a：one and more\n    b：two\n",
    ],
)
def test_docstring_styles(section):
    read = read_docstring(f"Do it.\n\n{section}\nReturns: a sum.", ["a", "b"])
    assert read == ("Do it.\nReturns: a sum.", {"a": "one and more", "b": "two"})


def test_nothing_in_a_docstring_is_lost():
    text = "Refund.\nArgs:\n    a: one\nNever refund twice."
    assert read_docstring(text, ["a"]) == ("Refund.\nNever refund twice.", {"a": "one"})
    for odd in ("Refund.\nArgs:\n    anything goes", "Refund.\nArgs:\n    a, b: the range"):
        assert read_docstring(odd, ["a", "b"])[0] == odd


def plain(amount: float): ...
def starred(*items: int): ...
def untypable(link: socket.socket): ...
def undefined(thing: "Missing"): ...  # noqa: F821
def method(self): ...
def generator():
    yield


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (plain, {"effect": "write"}, "'effect'.*'read', 'idempotent' or 'unsafe'"),
        (plain, {"timeout": 0}, "'timeout'"),
        (plain, {"aproval": True}, "'aproval'"),
        (plain, {"approval": "no"}, "'approval'"),
        (plain, {"approval": lambda amount, other: True}, "takes 'other'"),
        (plain, {"name": "查价格"}, "name="),
        (starred, {}, "'items'.*variadic"),
        (untypable, {}, "'link'.*socket"),
        (undefined, {}, "Missing"),
        (method, {}, "is a method"),
        (generator, {}, "is a generator"),
        ("read", {}, "by keyword"),
    ],
)
def test_bad_definitions(function, options, words):
    with pytest.raises(BadTool, match=words):
        tool(function, **options)


def test_bad_hooks():
    async def connect(): ...

    with pytest.raises(BadTool, match="is async"):
        on_worker_start(connect)
    with pytest.raises(BadTool, match="one argument"):
        around_tool_call(generator)


def test_a_toolbox_refuses_two_tools_of_one_name():
    first, agent = tool(plain), Agent(name="clerk")
    box = Toolbox.of(first, first, agent, tool(plain, name="other"))
    assert list(box.only(["plain"]).tools) == ["plain"]
    assert (box.only([]).tools, box.only([]).agents, box.only(None)) == ({}, {"clerk": agent}, box)
    with pytest.raises(BadTool, match="Two different tools are named 'plain'"):
        Toolbox.of(first, tool(plain))
    with pytest.raises(BadTool, match=r"@goalq\.tool"):
        Toolbox.of(plain)
