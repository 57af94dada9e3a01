"""LangChain tools, passed as they are."""

from pathlib import Path
from typing import Annotated

import pytest
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool, Tool, tool
from pydantic import BaseModel

import goalq
from goalq.settings import Settings
from goalq.tools.errors import BadArguments, BadTool, NothingHappened
from goalq.tools.toolbox import Toolbox
from goalq_workers.testing import local_goalq
from goalq_workers.tools.loading import load_toolbox
from tests.tools.calls import invoke


class Order(BaseModel):
    id: str
    paid: float = 9.5


@tool
def find_order(number: str, copies: int = 1) -> list[Order]:
    """Find an order."""
    return [Order(id=number)] * copies


@tool
async def describe(order: Order) -> str:
    """Describe an order."""
    return f"{order.id} with {sorted(order.model_fields_set)} for {goalq.current_call().metadata['customer']}"


@tool
def with_id(text: str, call_id: Annotated[str, InjectedToolCallId]) -> str:
    """Give the call's id."""
    return f"{text} {call_id}"


class Shout(BaseTool):
    name: str = "shout"
    description: str = "Shout."

    def _run(self, text: str, run_manager=None) -> str:
        if not text:
            raise NothingHappened("There is nothing to shout.")
        return text.upper()


def converted(source):
    [one] = Toolbox.of(source).tools.values()
    return one


def test_a_tool_keeps_its_name_description_and_schemas():
    found = converted(find_order)
    assert (found.name, found.description, found.effect) == ("find_order", "Find an order.", "unsafe")
    assert found.parameters["properties"] == {
        "number": {"type": "string"},
        "copies": {"type": "integer", "default": 1},
    }
    assert list(found.output_schema["items"]["properties"]) == ["id", "paid"]
    with pytest.raises(BadArguments, match="'number' is missing"):
        found.canonical({})


SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("source", "args", "result"),
    [
        (find_order, {"number": 80412}, [{"id": "80412", "paid": 9.5}]),
        (describe, {"order": '{"id": "A"}'}, "A with ['id'] for 7"),
        (with_id, {"text": "call"}, "call key"),
        (Shout(), {"text": "hi"}, "HI"),
        (Tool("Web Search", str.title, "Search."), {"tool_input": "tea"}, "Tea"),
        (StructuredTool(name="twice", args_schema=SCHEMA, func=lambda n: 2 * n), {"n": "4"}, 8),
    ],
)
def test_every_kind_can_be_called(source, args, result):
    assert invoke(converted(source), args) == result


def test_goalqs_errors_pass_through():
    with pytest.raises(NothingHappened):
        invoke(converted(Shout()), {"text": ""})


def test_an_argument_that_only_an_agent_can_inject_is_refused():
    @tool
    def pay(amount: int, user: Annotated[str, InjectedToolArg]) -> None:
        """Pay."""

    with pytest.raises(BadTool, match="'pay' needs its agent to inject 'user'"):
        converted(pay)


def test_a_module_offers_its_tools_but_not_those_that_it_wraps():
    Path("chain_tools.py").write_text("""
import goalq
from langchain_core.tools import Tool

plain, guarded, inner, _private = (Tool(name, str, "") for name in ("plain", "guarded", "inner", "private"))
tools = [plain, Tool("listed", str, "")]
pay = goalq.tool(guarded, name="pay", approval=True)

@goalq.tool(approval=True)
def outer(texts: list[str]):
    return [inner.invoke(text) for text in texts]
""")
    with load_toolbox(Settings(tools=["chain_tools.py"])) as toolbox:
        assert toolbox.tools.keys() - {"calculator", "clock"} == {"plain", "listed", "pay", "outer"}
        assert toolbox.tools["pay"].needs_approval({"tool_input": ""})


def test_a_whole_goal():
    steps = [
        {"id": "a", "tool": "find_order", "args": {"number": "A-1"}},
        {"id": "b", "tool": "describe", "args": {"order": "${a.0}"}},
    ]
    with local_goalq(goalq.tool(find_order, effect="read"), describe) as client:
        handle = client.submit("Describe", plan={"steps": steps}, metadata={"customer": "Li"})
        assert handle.wait(30).answer == "A-1 with ['id', 'paid'] for Li"
        assert [effect.tool for effect in handle.effects()] == ["describe"]
