"""One suite of behaviour for both wire protocols, against a mock that is as strict as OpenAI."""

import json
import threading
from dataclasses import replace

import pytest
from jsonschema import ValidationError
from openai.types.responses import Response

from goalq.model.calls import IMAGES, RESPONSE_ITEMS, ToolSchema
from goalq.model.errors import AccountProblem, ContentFiltered, ContextOverflow, Throttled
from goalq.testing import Raw, Request, call
from goalq.testing.scripted_model.protocol import response_to
from tests.model.strict_openai import MOST_TOOLS, StrictOpenAI, api_of
from tests.model.wire import OPENING, PRICE, SCHEMA, after, ask, completion, refusal

POINT = {"type": "array", "prefixItems": [{"type": "number"}, {"type": "string"}]}
PLOT = ToolSchema("plot", "Plot a point.", {"type": "object", "properties": {"point": POINT}})


@pytest.fixture(params=["chat", "responses"])
def api(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def delivery(request):
    return {"on_content": lambda _: None} if request.param else {}


@pytest.fixture
def openai(serve):
    def openai(script):
        strict = StrictOpenAI(script if callable(script) else lambda _: script)
        model = serve(strict)
        model.refusals = strict.refusals
        return model

    return openai


def shopper(request):
    if request.turn:
        return " and ".join(request.observations)
    return [call("price", item="茶"), call("price", item="milk")]


def cut_short(request, reason):
    """A reply that ends after some text, because of its cap or a filter."""
    if api_of(request) == "chat":
        return completion("Half an", finish={"max_output_tokens": "length"}.get(reason, reason))
    whole = response_to(request, "Half an").body
    return Raw(body=whole | {"status": "incomplete", "incomplete_details": {"reason": reason}})


@pytest.mark.parametrize(
    "body",
    [
        {"model": "m", "messages": [{"role": "user", "content": "a", "goalq_images": []}]},
        {"model": "m", "input": [], "store": False, "max_tokens": 20},
        {"model": "m", "input": [{"type": "function_call_output", "call_id": "a"}], "store": False},
    ],
)
def test_the_mock_rejects_what_the_sdks_types_do_not_allow(body):
    with pytest.raises(ValidationError):
        StrictOpenAI(shopper)(Request(body, {}))


def test_the_scripted_response_fits_the_sdks_type():
    request = Request({"model": "m", "input": OPENING, "include": ["reasoning.encrypted_content"]}, {})
    assert Response.model_validate(response_to(request, "Tea").body).output_text == "Tea"


def test_parallel_calls_and_their_results_make_a_conversation(openai, connect, api, delivery):
    model = openai(shopper)
    gateway = connect(model, api=api)
    first = gateway.complete(ask(tools=(PRICE,), **delivery))
    assert [(c.name, c.arguments["item"]) for c in first.tool_calls] == [("price", "茶"), ("price", "milk")]
    assert gateway.complete(ask(*after(first), tools=(PRICE,), **delivery)).content == "4.5 and 4.5"
    assert (model.refusals, [api_of(request) for request in model.requests]) == ([], [api, api])


def test_a_schema_a_cap_and_a_temperature_reach_the_endpoint(openai, connect, api, delivery):
    model = openai({"total": 9})
    gateway = connect(model, api=api, prices={"input": 1e6, "output": 2e6})
    reply = gateway.complete(ask(schema=SCHEMA, max_tokens=99, temperature=0.5, **delivery))
    (body,) = (request.body for request in model.requests)
    enforced = body["response_format"]["json_schema"] if api == "chat" else body["text"]["format"]
    cap = body["max_tokens" if api == "chat" else "max_output_tokens"]
    assert (enforced["schema"], cap, body["temperature"]) == (SCHEMA, 99, 0.5)
    usage = reply.usage
    assert (json.loads(reply.content), usage.estimated) == ({"total": 9}, False)
    assert usage.cost == usage.prompt_tokens + 2 * usage.completion_tokens > 0


def test_text_is_heard_before_the_reply_ends(openai, connect, api):
    heard = threading.Event()

    def pieces(_):
        yield "Green "
        assert heard.wait(60)
        yield "tea"

    reply = connect(openai(pieces), api=api).complete(ask(on_content=lambda _: heard.set()))
    assert reply.content == "Green tea"


def test_an_image_is_sent_as_an_image(openai, connect, api):
    model = openai("A cat.")
    image = {"name": "cat.png", "content_type": "image/png", "attached": True}
    shown = {"role": "user", "content": "What is it?", IMAGES: [image]}
    connect(model, api=api).complete(ask(shown, read_file={"cat.png": b"\x89PNG"}.get))
    assert model.requests[0].images == [b"\x89PNG"]


def test_a_reply_that_reaches_its_cap_is_cut_off(openai, connect, api):
    reply = connect(openai(lambda seen: cut_short(seen, "max_output_tokens")), api=api).complete(ask())
    assert (reply.content, reply.cut_off) == ("Half an", True)


def test_a_filtered_reply_is_named(openai, connect, api):
    reply = connect(openai(lambda seen: cut_short(seen, "content_filter")), api=api).complete(ask())
    with pytest.raises(ContentFiltered, match="content filter"):
        reply.unless_refused()


@pytest.mark.parametrize(
    ("response", "error"),
    [
        (refusal("Incorrect API key provided", 401), AccountProblem),
        (refusal("Rate limit reached", 429), Throttled),
        (refusal("Your input exceeds the context window of this model."), ContextOverflow),
    ],
)
def test_errors_are_sorted_alike(openai, connect, api, response, error):
    with pytest.raises(error):
        connect(openai(response), api=api).complete(ask())


def test_a_tuple_parameter_is_adapted_and_stays_a_native_tool(openai, connect, api):
    model = openai(call("plot", point=[1, "a"]))
    gateway = connect(model, api=api)
    for _ in range(2):
        assert gateway.complete(ask(tools=(PRICE, PLOT))).tool_calls[0].arguments == {"point": [1, "a"]}
    assert [request.tools for request in model.requests] == [["price", "plot"]] * 2


def test_too_many_tools_change_only_the_requests_that_have_them(openai, connect, api, shared):
    model = openai(lambda seen: "fine" if seen.tools else {"action": "t7", "arguments": {}})
    many = tuple(replace(PRICE, name=f"t{index}") for index in range(MOST_TOOLS + 1))
    for _ in range(2):
        assert connect(model, shared, api=api).complete(ask(tools=many)).tool_calls[0].name == "t7"
    connect(model, shared, api=api).complete(ask(tools=(PRICE,)))
    assert [len(request.tools) for request in model.requests] == [MOST_TOOLS + 1, 0, 0, 1]


@pytest.mark.parametrize("name", ["gpt-6-luna", "o9-pro"])
def test_a_model_that_needs_responses_gets_native_tools_there_on_every_worker(openai, connect, shared, name):
    model = openai(shopper)
    request = ask(tools=(PRICE,), model=name, temperature=0, max_tokens=500, budgeted=True)
    first = connect(model, shared).complete(request)
    model.requests.clear()
    connect(model, shared).complete(replace(request, messages=[*OPENING, *after(first)]))
    connect(model, shared).complete(ask(tools=(PRICE,)))
    assert [(api_of(r), r.tools) for r in model.requests] == [("responses", ["price"]), ("chat", ["price"])]
    assert model.requests[0].body["max_output_tokens"] == 500


def test_a_model_that_is_held_to_chat_and_needs_responses_waits_for_a_person(openai, connect):
    settings = {"model": "o9-pro", "tables": {"models": {"o9-pro": {"api": "chat"}}}}
    with pytest.raises(AccountProblem, match="needs the Responses API"):
        connect(openai("fine"), settings=settings).complete(ask())


def test_reasoning_items_go_back_to_their_model_and_to_no_other(openai, connect, delivery):
    model = openai(shopper)
    tables = {"models": {"m": {"api": "responses"}, "n": {"api": "responses"}}}
    gateway = connect(model, settings={"tables": tables})
    first = gateway.complete(ask(tools=(PRICE,), **delivery))
    for name in ("m", "n", "plain"):
        assert gateway.complete(ask(*after(first), tools=(PRICE,), model=name)).content == "4.5 and 4.5"
    items = first.message[RESPONSE_ITEMS]["items"]
    assert (items[0]["type"], model.requests[1].body["input"][2:5]) == ("reasoning", items)
    assert not any(items[0]["encrypted_content"] in json.dumps(other.body) for other in model.requests[2:])
    assert model.refusals == []


def test_reasoning_that_the_endpoint_cannot_read_is_left_out_of_that_request_alone(openai, connect):
    foreign = connect(openai(shopper), api="responses").complete(ask(tools=(PRICE,)))
    model = openai(shopper)
    gateway = connect(model, api="responses")
    assert gateway.complete(ask(*after(foreign), tools=(PRICE,))).content == "4.5 and 4.5"
    assert RESPONSE_ITEMS in gateway.complete(ask(tools=(PRICE,))).message
    assert len(model.refusals) == 1
