"""How particular providers refuse, count and stream, and what goalq may conclude from it."""

import json
from dataclasses import replace

import pytest

from goalq.model import diagnostics
from goalq.model.calls import ModelRequest
from goalq.model.capabilities.providers import known_capabilities
from goalq.model.errors import AccountProblem, CapRefused, ContextOverflow, NoModel
from goalq.model.routing import Routes
from goalq.settings import Settings
from goalq.testing import Raw
from tests.model.wire import KEY, PRICE, after, ask, completion, refusal, stream, wire_call

BUDGETED = ask(max_tokens=4096, budgeted=True)


def test_an_ordinary_request_keeps_its_exact_body(serve, connect):
    model = serve("fine")
    connect(model).complete(ask(tools=(PRICE,), temperature=0, max_tokens=50))
    tools = [{"type": "function", "function": vars(PRICE)}]
    body = {"model": "m", "messages": ask().messages, "tools": tools, "temperature": 0, "max_tokens": 50}
    assert json.dumps(model.requests[0].body) == json.dumps(body)


@pytest.mark.parametrize(
    ("url", "name", "known"),
    [
        (None, "gpt-6-luna", {"api": "responses"}),
        (None, "o3-deep-research", {"api": "responses"}),
        (None, "gpt-4.1", {"api": "chat", "limit_field": "max_completion_tokens"}),
        ("https://shop.openai.azure.com/openai/v1", "gpt-5.6-sol", {"api": "responses"}),
        ("https://api.deepseek.com/v1", "deepseek-v4-pro", {"api": "chat", "schemas": "json_object"}),
        ("https://gateway.example/v1", "qwen3.7-plus", {"limit_field": "max_completion_tokens"}),
        ("https://dashscope.aliyuncs.com/v1", "glm-5", {"limit_field": "max_completion_tokens"}),
        ("https://dashscope.aliyuncs.com/v1", "qwen-plus", {"limit_field": "max_tokens"}),
        ("https://api.openai.com.example.org/v1", "gpt-6-luna", {"api": "chat"}),
    ],
)
def test_a_known_provider_needs_no_refusal(url, name, known):
    capabilities = known_capabilities(Routes(Settings(base_url=url, api_key=KEY)).to(name))
    assert {field: getattr(capabilities, field) for field in known} == known


def test_a_reply_that_ran_out_of_tokens_is_billed_to_its_cap_and_the_cap_stays(serve, connect, shared):
    spent = refusal("Could not finish the message because max_tokens or model output limit was reached.")
    model = serve(spent, "fine")
    reply = connect(model, shared).complete(BUDGETED)
    assert (reply.cut_off, reply.usage.completion_tokens) == (True, 4096)
    connect(model, shared).complete(BUDGETED)
    assert [request.body["max_tokens"] for request in model.requests] == [4096, 4096]


def test_a_budgeted_request_is_never_sent_without_a_cap(serve, connect):
    def capless(request):
        caps = request.body.keys() & {"max_tokens", "max_completion_tokens"}
        return refusal(f"{caps.pop()} is not supported") if caps else "fine"

    model = serve(capless)
    gateway = connect(model)
    assert gateway.complete(ask(max_tokens=4096)).content == "fine"
    model.requests.clear()
    with pytest.raises(CapRefused):
        gateway.complete(BUDGETED)
    assert model.requests == []


def test_extra_body_cannot_raise_a_budgets_cap(serve, connect):
    model = serve("fine")
    connect(model, extra_body={"max_tokens": 100_000}).complete(BUDGETED)
    assert model.requests[0].body["max_tokens"] == 4096


@pytest.mark.parametrize(
    "message",
    [
        "The supported API model names are deepseek-v4-pro or deepseek-flash, but you passed deepseek-chat.",
        "The model `llama3-70b` has been decommissioned and is no longer supported.",
        "Your organization must be verified to use the model `o3`.",
        "User location is not supported for the API use.",
        "Unrecognized request argument supplied: enable_thinking",
    ],
)
def test_what_only_a_person_can_mend_is_an_account_problem(serve, connect, message):
    model = serve(refusal(message))
    with pytest.raises(AccountProblem):
        connect(model, extra_body={"enable_thinking": False}).complete(ask(tools=(PRICE,), temperature=0))
    assert len(model.requests) == 1


def ollama(serve, counted):
    loaded = Raw(body={"models": [{"name": "m:latest", "context_length": 4096}]})
    reply = completion("Paris", usage=(counted, 2), top={"system_fingerprint": "fp_ollama"})
    return serve(reply, pages={"/api/ps": loaded})


@pytest.mark.parametrize("counted", [4096, 2050, 30])
def test_a_prompt_that_ollama_cut_is_an_overflow(serve, connect, counted):
    with pytest.raises(ContextOverflow, match="OLLAMA_CONTEXT_LENGTH") as raised:
        connect(ollama(serve, counted)).complete(ask({"role": "user", "content": "word " * 6000}))
    assert raised.value.usage.prompt_tokens == counted


def test_a_long_prompt_that_ollama_read_whole_is_not(serve, connect):
    assert connect(ollama(serve, 3020)).complete(ask({"role": "user", "content": "word " * 3000})).content


@pytest.mark.parametrize(("prompt", "fits"), [(6000, True), (9000, False)])
def test_vllms_lower_bound_on_the_prompt_takes_two_requests(serve, connect, prompt, fits):
    def vllm(request):
        cap = request.body.get("max_tokens", 0)
        if prompt + cap <= 8192:
            return "fine"
        return refusal(
            f"This model's maximum context length is 8192 tokens. However, you requested {cap} output tokens "
            f"and your prompt contains at least {8193 - cap} input tokens, for a total of at least 8193."
        )

    model = serve(vllm)
    try:
        assert connect(model).complete(BUDGETED).content == "fine" and fits
    except ContextOverflow:
        assert not fits
    assert len(model.requests) == 2


def test_a_fallback_that_needs_reasoning_content_finishes_anothers_conversation(serve, connect):
    def deepseek(request):
        if all("reasoning_content" in m for m in request.messages if m.get("tool_calls")):
            return "It is 4.5."
        return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")

    first, second = serve(completion(tool_calls=[wire_call("{}")]), Raw(503, {})), serve(deepseek)
    tables = {"models": {"m": {"fallback": "deep"}, "deep": {"base_url": second.url}}}
    gateway = connect(first, settings={"tables": tables})
    called = gateway.complete(ask(tools=(PRICE,)))
    assert gateway.complete(ask(*after(called), tools=(PRICE,))).content == "It is 4.5."
    assert len(second.requests) == 2


@pytest.mark.parametrize(
    "counts",
    [
        {"prompt_tokens_details": {"cached_tokens": 100, "cache_write_tokens": 800}},
        {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 800},
    ],
)
def test_cache_writes_are_priced(serve, connect, counts):
    model = serve(completion("a", usage={"prompt_tokens": 1000, "completion_tokens": 10} | counts))
    gateway = connect(model, prices={"input": 4, "output": 20, "cached_input": 1, "cache_write": 5})
    assert gateway.complete(ask()).usage.cost == pytest.approx((100 * 4 + 100 + 800 * 5 + 10 * 20) / 1e6)
    assert gateway.quote(ask()).prompt_price == pytest.approx(5 / 1e6)


@pytest.mark.parametrize(
    "pieces", [("{}", '{"item"', ': "tea"}'), ('{"item"', ': "tea"}', "{}"), ('{"item": "tea"}',) * 2]
)
def test_streamed_arguments_with_a_stray_object_are_one_call(serve, connect, pieces):
    opening = {"tool_calls": [wire_call(pieces[0], index=0)]}
    rest = [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in pieces[1:]]
    (made,) = connect(serve(stream(opening, *rest))).complete(ask(tools=(PRICE,))).tool_calls
    assert (made.arguments, made.fault) == ({"item": "tea"}, None)


def test_a_tool_whose_schema_is_refused_in_any_form_changes_no_other_tool(serve, connect, shared):
    odd = replace(PRICE, name="odd", parameters={"type": "object", "properties": {"a": {"const": 1}}})

    def fussy(request):
        refused = any('"const"' in json.dumps(t["function"]["parameters"]) for t in request.body["tools"])
        return refusal("Invalid schema for function 'odd': const is not permitted.") if refused else "fine"

    model = serve(fussy)
    for _ in range(2):
        connect(model, shared).complete(ask(tools=(PRICE, odd)))
    assert len(model.requests) == 3
    assert model.requests[-1].body["tools"][0]["function"] == vars(PRICE)


def test_a_temperature_out_of_range_leaves_other_temperatures_alone(serve, connect):
    model = serve(lambda r: refusal("temperature: range: 0..1") if r.body.get("temperature", 0) > 1 else "a")
    gateway = connect(model)
    for temperature in (1.5, 0.2, 1.5):
        gateway.complete(ask(temperature=temperature))
    assert [request.body.get("temperature") for request in model.requests] == [1.5, None, 0.2, None]


def test_what_was_learned_is_shown_and_can_be_cleared(serve, connect, shared):
    model = serve(lambda r: refusal("temperature is not supported") if "temperature" in r.body else "fine")
    settings = Settings(api_key=KEY, base_url=model.url, model="m")
    connect(model, shared).complete(ask(temperature=0))
    (finding,) = diagnostics.learned(settings, shared)
    assert finding.detail == "m: temperature = false for 60 more min. temperature is not supported"
    list(diagnostics.learned(settings, shared, forget=True))
    connect(model, shared).complete(ask(temperature=0))
    assert ["temperature" in request.body for request in model.requests] == [True, False] * 2


def test_headers_take_variables_and_their_values_stay_out_of_errors(serve, connect, monkeypatch):
    headers = {"X-Gateway-Key": "Token ${GATEWAY_KEY}"}
    model = serve(lambda request: refusal(f"Bad key {request.headers['X-Gateway-Key']}", 401))
    request = ModelRequest("step", ask().messages)
    with pytest.raises(NoModel, match="set GATEWAY_KEY"):
        connect(model, headers=headers).complete(request)
    monkeypatch.setenv("GATEWAY_KEY", "gw-0123456789abcdef")
    with pytest.raises(AccountProblem) as raised:
        connect(model, headers=headers).complete(request)
    assert model.requests[0].headers["X-Gateway-Key"] == "Token gw-0123456789abcdef"
    assert "0123456789" not in str(raised.value)
