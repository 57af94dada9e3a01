import json

import jsonschema
import pytest

from goalq.model.calls import ToolSchema
from goalq.testing import Raw
from tests.model.wire import PRICE, SCHEMA, after, ask, completion

LOOK_UP = {"thought": 'I need the "price".', "action": "price", "arguments": {"item": "tea"}}
VLLM = {"prompt_logprobs": None}
NO_TOOLS = {"/props": Raw(body={"chat_template_caps": {"supports_tools": False}})}


def finish(answer):
    return {"thought": "Done.", "action": "final_answer", "arguments": {"answer": answer}}


def test_a_conversation_runs_on_json_actions_without_the_loop_knowing(serve, connect):
    model = serve(LOOK_UP, finish("Tea is 4.5."))
    gateway = connect(model, tool_mode="json")
    first = gateway.complete(ask(tools=(PRICE,)))
    second = gateway.complete(ask(*after(first), tools=(PRICE,)))
    assert (first.tool_calls[0].name, first.tool_calls[0].arguments) == ("price", {"item": "tea"})
    assert (second.content, second.tool_calls) == ("Tea is 4.5.", [])
    sent = model.requests[1]
    assert [message["role"] for message in sent.messages] == ["system", "user", "assistant", "user"]
    assert json.loads(sent.messages[2]["content"]) == LOOK_UP
    assert "4.5" in sent.messages[3]["content"]
    assert PRICE.description in sent.text
    assert not sent.tools


def test_an_answer_without_a_schema_may_be_a_bare_number(serve, connect):
    model = serve(finish(64))
    assert connect(model, tool_mode="json").complete(ask(tools=(PRICE,))).content == "64"
    jsonschema.validate(finish(64), model.requests[0].body["response_format"]["json_schema"]["schema"])


def test_the_schema_binds_each_action_to_its_own_arguments(serve, connect):
    parameters = {"properties": {"to": {"$ref": "#/$defs/City"}}, "$defs": {"City": {"enum": ["Xi'an"]}}}
    model = serve(finish({"total": 3}))
    request = ask(tools=(PRICE, ToolSchema("ship", "Ship it.", parameters)), schema=SCHEMA)
    assert json.loads(connect(model, tool_mode="json").complete(request).content) == {"total": 3}
    fits = jsonschema.Draft202012Validator(
        model.requests[0].body["response_format"]["json_schema"]["schema"]
    ).is_valid
    ship = {"thought": "", "action": "ship", "arguments": {"to": "Xi'an"}}
    assert all(map(fits, [LOOK_UP, finish({"total": 3}), ship]))
    assert not any(map(fits, [finish("3"), ship | {"arguments": {"to": 1}}, LOOK_UP | {"action": "x"}]))


@pytest.mark.parametrize(
    ("text", "content", "faults"),
    [
        (f"I will look.\n```json\n{json.dumps(LOOK_UP)}\n```", LOOK_UP["thought"], [False]),
        ('{"thought": "Next.", "action": "price", "arguments": {"count": 15', "", [True]),
        ('{"action": "price", "item": "tea"}', "", [False]),
        ('{"action": "price", "arguments": {"count": 15', "", [True]),
        ('{"action": "final_answer", "arguments": {"answer": "Tea is', "", []),
        ("Tea is 4.5.", "Tea is 4.5.", []),
        ('{"action": "refund"}', '{"action": "refund"}', []),
    ],
)
def test_actions_are_read_where_no_schema_binds_them(serve, connect, text, content, faults):
    reply = connect(serve(text), tool_mode="json").complete(ask(tools=(PRICE,)))
    assert (reply.content, [bool(call.fault) for call in reply.tool_calls]) == (content, faults)


def test_a_count_without_the_tools_voids_the_reply_and_switches_modes(serve, connect):
    gateway = connect(serve(completion("Tea is 99.", usage=(14, 4), top=VLLM), LOOK_UP))
    blind = gateway.complete(ask(tools=(PRICE,)))
    assert (blind.content, blind.usage.prompt_tokens) == ("", 14)
    assert gateway.complete(ask(tools=(PRICE,))).tool_calls[0].name == "price"


@pytest.mark.parametrize(("count", "top"), [(1, {}), (10, {}), (14, {}), (100, {}), (1, VLLM), (90, VLLM)])
def test_other_counts_prove_nothing(serve, connect, count, top):
    model = serve(completion("Done.", usage=(count, 4), top=top))
    gateway = connect(model)
    assert [gateway.complete(ask(tools=(PRICE,))).content for _ in range(2)] == ["Done.", "Done."]
    assert model.requests[1].tools == ["price"]


@pytest.mark.parametrize(("headers", "tools"), [({"Server": "llama.cpp"}, []), ({}, ["price"])])
def test_only_llama_cpp_is_asked_about_its_template(serve, connect, headers, tools):
    model = serve(completion("A plan.", headers=headers), pages=NO_TOOLS)
    gateway = connect(model)
    assert gateway.complete(ask(role="planner")).content == "A plan."
    gateway.complete(ask(tools=(PRICE,)))
    assert model.requests[1].tools == tools
