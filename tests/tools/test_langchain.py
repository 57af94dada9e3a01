"""LangChain tools, passed as they are."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pytest
from langchain_core.messages.tool import ToolMessage, ToolOutputMixin
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import (
    BaseTool,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from pydantic import BaseModel, field_validator

import goalq
from goalq.settings import Settings
from goalq.tools.errors import BadArguments, BadTool, NothingHappened, ToolRaised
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


def charge(amount: int) -> dict:
    """Charge a card."""
    if amount > 100:
        raise ToolException("card declined")
    return {"charged": amount}


async def acharge(amount: int) -> dict:
    """Charge a card."""
    return charge(amount)


class Limited(BaseModel):
    amount: int

    @field_validator("amount")
    @classmethod
    def small(cls, amount):
        assert amount <= 100
        return amount


class Charge(BaseTool):
    name: str = "charge"
    description: str = "Charge a card."
    handle_tool_error: bool = True
    calls: int = 0


class OnlyAsync(Charge):
    def _run(self, *args, **kwargs):
        raise NotImplementedError(f"{self.name} is async")

    async def _arun(self, amount: int, run_manager=None) -> dict:
        assert run_manager
        return charge(amount)


class EmptyRun(OnlyAsync):
    def _run(self, amount: int):
        """Not used."""


class OnlySync(Charge):
    def _run(self, amount: int, config: RunnableConfig) -> dict:
        self.calls += 1
        return charge(amount)

    async def _arun(self, amount: int):
        raise NotImplementedError


@dataclass
class Command(ToolOutputMixin):
    update: dict


def as_message(amount: int, call_id: Annotated[str, InjectedToolCallId]):
    """Charge a card."""
    return ToolMessage(f"{amount}", tool_call_id=call_id, status="error" if amount > 100 else "success")


def as_command(amount: int, call_id: Annotated[str, InjectedToolCallId]):
    """Charge a card."""
    return Command({"messages": [as_message(amount, call_id)]})


def with_artifact(amount: int):
    """Charge a card."""
    return charge(amount), object()


def id_beside_schema(amount: int, tool_call_id: Annotated[str, InjectedToolCallId]):
    """Charge a card."""
    return charge(amount) | {"id": tool_call_id}


make = StructuredTool.from_function
KINDS = {
    "raises": make(charge),
    "handles its error": make(charge, handle_tool_error=True),
    "words its error": make(charge, handle_tool_error=lambda error: f"Sorry: {error}"),
    "handles validation": make(charge, args_schema=Limited, handle_validation_error="Too much"),
    "coroutine": make(coroutine=acharge, handle_tool_error="Declined"),
    "both": make(charge, acharge, handle_tool_error=True),
    "only _arun": OnlyAsync(),
    "empty _run": EmptyRun(),
    "only _run": OnlySync(),
    "message": make(as_message),
    "command": make(as_command),
    "artifact": make(with_artifact, response_format="content_and_artifact", handle_tool_error=True),
    "id beside a schema": make(id_beside_schema, args_schema=Limited, handle_validation_error=True),
    "runnable": RunnableLambda(lambda given: charge(**given)).as_tool(Limited, name="charge"),
}


@pytest.mark.parametrize("amount", [5, 500])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_ends_as_it_does_at_home(kind, amount):
    source, args = KINDS[kind], {"amount": amount}
    call = {"type": "tool_call", "name": source.name, "id": "key", "args": args}
    try:
        home = source.invoke(call) if kind == "only _run" else asyncio.run(source.ainvoke(call))
    except Exception as error:
        home = ToolMessage(str(error).splitlines()[0], tool_call_id="key", status="error")
    home = home.update["messages"][0] if kind == "command" else home
    assert (home.status == "error") == (amount == 500)
    if home.status == "error":
        with pytest.raises(ToolRaised, match=home.content):
            invoke(converted(source), args)
    else:
        is_text = kind in ("message", "command")
        assert invoke(converted(source), args) == (home.content if is_text else json.loads(home.content))


def test_a_tool_keeps_its_own_state():
    source = OnlySync()
    invoke(converted(source), {"amount": 1})
    assert source.calls == 1


def test_goalqs_errors_pass_through():
    with pytest.raises(NothingHappened):
        invoke(converted(Shout()), {"text": ""})


def test_an_argument_that_only_an_agent_can_inject_is_refused():
    @tool
    def pay(amount: int, user: Annotated[str, InjectedToolArg]) -> None:
        """Pay."""

    with pytest.raises(BadTool, match="'pay' needs its agent to inject 'user'"):
        converted(pay)
    with pytest.raises(BadTool, match="inject 'user'"):
        converted(make(pay.func, args_schema=Limited))


def test_a_null_for_an_optional_argument_is_left_out_at_any_depth():
    inner = {"type": "object", "properties": {"n": {"type": "integer"}, "may": {"type": ["string", "null"]}}}
    schema = inner | {"properties": inner["properties"] | {"rows": {"type": "array", "items": inner}}}
    nulls = {"n": None, "may": None}
    found = converted(StructuredTool(name="echo", args_schema=schema, func=dict))
    assert found.canonical(nulls | {"rows": [nulls]}) == {"may": None, "rows": [{"may": None}]}
    with pytest.raises(BadArguments, match="'n' is not valid"):
        converted(StructuredTool(name="echo", args_schema=inner | {"required": ["n"]}, func=dict)).canonical(
            nulls
        )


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
        assert toolbox.tools.keys() - {"calculator", "clock", "read_table"} == {
            "plain",
            "listed",
            "pay",
            "outer",
        }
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
