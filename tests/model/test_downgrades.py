import re

import pytest

from goalq.model.errors import ContextOverflow, RequestRefused
from goalq.testing import Raw
from tests.model.wire import PRICE, SCHEMA, ask, refusal, wire_call

HISTORY = [
    {"role": "assistant", "content": None, "reasoning_content": "hm", "tool_calls": [wire_call("{}")]},
    {"role": "tool", "tool_call_id": "call_1", "content": "4.5"},
]
PLAIN = ask(schema=SCHEMA, temperature=0.2, max_tokens=9000)
WITH_TOOLS = ask(*HISTORY, tools=(PRICE,))

# What is asked, what the endpoint objects to, and how it says so.
STRICT = {
    "json_schema": (
        PLAIN,
        lambda body: body["response_format"]["type"] != "json_object",
        refusal("This response_format type is unavailable now"),
    ),
    "temperature": (
        PLAIN,
        lambda body: "temperature" in body,
        refusal("Unsupported value: 'temperature' does not support 0.2 with this model."),
    ),
    "max_tokens": (
        PLAIN,
        lambda body: body.get("max_completion_tokens") != 9000 or "max_tokens" in body,
        refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
    ),
    "max_tokens range": (
        PLAIN,
        lambda body: body["max_tokens"] != 8192,
        refusal("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
    ),
    "stream": (
        PLAIN,
        lambda body: not body.get("stream"),
        refusal("parameter.enable_thinking must be set to false for non-streaming calls"),
    ),
    "unexplained": (
        PLAIN,
        lambda body: "response_format" in body,
        refusal("Request contains an invalid argument."),
    ),
    "system role": (
        PLAIN,
        lambda body: [message["role"] for message in body["messages"]] != ["user"],
        refusal("Conversation roles must alternate user/assistant/user/assistant/..."),
    ),
    "tools": (WITH_TOOLS, lambda body: "tools" in body, refusal("gemma:2b does not support tools")),
    "tool parser": (
        WITH_TOOLS,
        lambda body: "tools" in body,
        refusal('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    ),
    "jinja": (WITH_TOOLS, lambda body: "tools" in body, refusal("tools param requires --jinja flag", 500)),
    "ids": (
        WITH_TOOLS,
        lambda body: (
            not re.fullmatch("[a-zA-Z0-9]{9}", body["messages"][3]["tool_call_id"])
            or body["messages"][2]["tool_calls"][0]["id"] != body["messages"][3]["tool_call_id"]
        ),
        refusal("Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."),
    ),
    "own fields": (
        WITH_TOOLS,
        lambda body: "reasoning_content" in body["messages"][2] or "tools" not in body,
        Raw(
            422,
            {"detail": [{"loc": ["messages", 2], "msg": "Extra inputs are not permitted", "input": "tools"}]},
        ),
    ),
}


@pytest.mark.parametrize("case", STRICT)
def test_a_refused_form_is_changed_once_and_remembered(serve, connect, case):
    request, objects, response = STRICT[case]
    model = serve(lambda seen: response if objects(seen.body) else "fine")
    gateway = connect(model)
    assert [gateway.complete(request).content for _ in range(2)] == ["fine", "fine"]
    assert len(model.requests) == 3


def test_what_one_worker_learns_of_a_model_the_others_know(serve, connect, shared):
    unwanted = ("response_format", "temperature", "max_tokens", "max_completion_tokens")

    def fussy(request):
        return next(
            (refusal(f"{name} is not supported", 422) for name in unwanted if name in request.body), "ok"
        )

    model = serve(fussy)
    connect(model, shared).complete(PLAIN)
    assert '"total"' in model.requests[-1].text
    model.requests.clear()
    connect(model, shared).complete(PLAIN)
    assert len(model.requests) == 1
    connect(model, shared, {"model": "other"}).complete(PLAIN)
    assert "response_format" in model.requests[1].body


def test_a_concession_that_did_not_help_is_forgotten(serve, connect):
    model = serve(refusal("temperature is odd"), refusal("Still no."), "fine")
    gateway = connect(model)
    with pytest.raises(RequestRefused, match="Still no"):
        gateway.complete(PLAIN)
    gateway.complete(PLAIN)
    assert model.requests[2].body["temperature"] == 0.2


def test_one_bad_schema_does_not_turn_schemas_off(serve, connect):
    model = serve(refusal("Invalid schema for response_format 'reply'"), "fine")
    gateway = connect(model)
    gateway.complete(PLAIN)
    gateway.complete(PLAIN)
    kinds = [request.body["response_format"]["type"] for request in model.requests]
    assert kinds == ["json_schema", "json_object", "json_schema"]


def test_the_output_limit_gives_way_to_a_prompt_that_fits(serve, connect):
    wording = "The maximum context length is 8192 tokens, but you requested more ({} in the messages)."
    model = serve(refusal(wording.format(5000)), "fine", refusal(wording.format(8100)))
    gateway = connect(model)
    gateway.complete(PLAIN)
    with pytest.raises(ContextOverflow):
        gateway.complete(PLAIN)
    assert [request.body["max_tokens"] for request in model.requests] == [9000, 3192, 9000]
