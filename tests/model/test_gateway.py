import subprocess
import sys
from contextlib import closing

import pytest

from goalq.errors import SetupError
from goalq.model.errors import NoModel, Outage
from goalq.model.gateway import Gateway
from goalq.settings import Settings
from goalq.testing import Raw
from tests.model.wire import KEY, PRICE, SCHEMA, ask, completion, refusal


def test_each_call_says_whose_it_is(serve, connect):
    model = serve("fine")
    gateway = connect(model, extra_body={"enable_thinking": False}, max_output_tokens=50)
    gateway.complete(ask(goal_id="g1", step_id="查询 a/b", max_tokens=900))
    gateway.complete(ask(role="planner", goal_id="g1"))
    step, planner = model.requests
    assert (step.role, step.goal_id, step.step, planner.step) == ("step", "g1", "查询 a/b", None)
    assert step.headers["authorization"] == f"Bearer {KEY}"
    assert (step.body["enable_thinking"], step.body["max_tokens"]) == (False, 50)


def test_the_model_and_temperature_follow_the_role(serve, connect):
    model = serve("fine")
    roles = {"replanner": {"model": "careful", "temperature": 0.1}}
    gateway = connect(model, settings={"planner_model": "big", "tables": {"roles": roles}})
    for request in (
        ask(),
        ask(role="planner"),
        ask(role="replanner"),
        ask(role="replanner", model="x", temperature=0),
    ):
        gateway.complete(request)
    sent = [(request.body["model"], request.body.get("temperature")) for request in model.requests]
    assert sent == [("m", None), ("big", None), ("careful", 0.1), ("x", 0)]


def test_one_providers_key_never_goes_to_another(serve, connect, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / ".env").write_text("OTHER_KEY=sk-other-123456")
    default, other = serve("no"), serve("fine")
    connect(default, base_url=other.url).complete(ask())
    connect(default, base_url=other.url, api_key_env="OTHER_KEY").complete(ask())
    assert [seen.headers["authorization"] for seen in other.requests] == [
        "Bearer none",
        "Bearer sk-other-123456",
    ]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "GOALQ_MODEL and OPENAI_API_KEY"),
        ({"api_key": KEY}, "GOALQ_MODEL"),
        ({"model": "m"}, "OPENAI_API_KEY"),
        ({"model": "m", "base_url": "localhost:8000"}, "OPENAI_BASE_URL must be"),
        ({"model": "m", "api_key": "你的密钥"}, "OPENAI_API_KEY holds"),
        ({"model": "m", "tables": {"models": {"m": {"api_key_env": "UNSET_KEY"}}}}, "UNSET_KEY"),
    ],
)
def test_missing_settings_are_named(settings, named):
    gateway = Gateway(Settings(**settings))
    assert named in gateway.missing()
    with pytest.raises(NoModel) as caught:
        gateway.complete(ask())
    assert str(caught.value) == gateway.missing()


def test_a_local_endpoint_needs_no_key(serve):
    with closing(Gateway(Settings(model="m", base_url=serve("fine").url))) as gateway:
        assert (gateway.missing(), gateway.reachable()) == (None, None)
        assert gateway.complete(ask()).content == "fine"


def test_a_misspelt_limit_is_refused():
    with pytest.raises(SetupError, match="request_per_minute"):
        Gateway(Settings(tables={"models": {"m": {"request_per_minute": 5}}}))


@pytest.mark.parametrize(
    ("listing", "trouble"),
    [
        (refusal(f"Bad key {KEY}", 401), True),
        (refusal("Missing scopes: model.read", 401), False),
        (Raw(404), False),
    ],
)
def test_reachable_minds_only_a_refused_key_and_bills_nothing(serve, connect, listing, trouble):
    model = serve("fine", pages={"/v1/models": listing})
    sentence = connect(model).reachable() or ""
    assert ("refused the key" in sentence, KEY in sentence, model.requests) == (trouble, False, [])


def with_fallback(connect, first, second, redis=None):
    models = {"m": {"fallback": "spare"}, "spare": {"base_url": second.url}}
    return connect(first, redis, {"tables": {"models": models}})


def test_the_fallback_serves_during_an_outage(serve, connect):
    first, second = serve(Raw(503)), serve("spare here")
    gateway = with_fallback(connect, first, second)
    assert [gateway.complete(ask()).model for _ in range(2)] == ["spare", "spare"]
    assert len(first.requests) == 1


def test_a_call_that_may_be_billed_leaves_the_fallback_to_the_next_on_any_worker(serve, connect, shared):
    first, second = serve(Raw(504)), serve("spare here")
    with pytest.raises(Outage):
        with_fallback(connect, first, second, shared).complete(ask())
    assert not second.requests
    assert with_fallback(connect, first, second, shared).complete(ask()).model == "spare"


def test_a_broken_fallback_does_not_keep_calls_from_the_first_model(serve, connect):
    gateway = with_fallback(connect, serve(Raw(503), "back"), serve(Raw(401)))
    with pytest.raises(Outage, match="fallback failed"):
        gateway.complete(ask())
    assert gateway.complete(ask()).content == "back"


def test_cost_comes_from_the_users_table(serve, connect):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_cache_hit_tokens": 600}
    prices = {"input": 2, "output": 8, "cached_input": 0.5, "currency": "CNY"}
    gateway = connect(serve(completion("ok", usage=usage)), prices=prices)
    usage, quote = gateway.complete(ask()).usage, gateway.quote(ask())
    assert (usage.cost, usage.currency) == (pytest.approx(0.0019), "CNY")
    assert (quote.prompt_price, quote.completion_price, quote.currency) == (2e-6, 8e-6, "CNY")


@pytest.mark.parametrize(
    ("name", "size"), [("gpt-4o", 1000), ("gemini-2.5-pro", 300_000), ("deepseek-chat", 1000)]
)
def test_cost_agrees_with_the_price_library_and_the_quote_covers_it(serve, connect, name, size):
    from genai_prices import Usage, calc_price

    gateway = connect(serve(completion("ok", usage=(size, 100))))
    request = ask({"role": "user", "content": "7" * size}, model=name)
    usage, quote = gateway.complete(request).usage, gateway.quote(request)
    listed = calc_price(Usage(input_tokens=size, output_tokens=100), name).total_price
    assert (usage.cost, usage.currency) == (pytest.approx(float(listed)), "USD")
    assert quote.prompt_tokens * quote.prompt_price + 100 * quote.completion_price >= usage.cost


def test_an_unknown_price_is_none_and_so_is_that_of_an_unknown_fallback(serve, connect):
    gateway = connect(serve("fine"), fallback="home-made")
    assert gateway.complete(ask(model="home-made")).usage.cost is None
    assert gateway.quote(ask()).prompt_price is None


@pytest.mark.parametrize("tool_mode", ["native", "json"])
def test_the_quote_covers_chinese_tools_and_schema(serve, connect, tool_mode):
    gateway = connect(serve("fine"), tool_mode=tool_mode)
    requests = [ask(), ask(schema=SCHEMA), ask(schema=SCHEMA, tools=(PRICE,))]
    quotes = [gateway.quote(request).prompt_tokens for request in requests]
    assert quotes[0] < quotes[1] < quotes[2]
    assert all(gateway.complete(r).usage.prompt_tokens <= q for r, q in zip(requests, quotes, strict=True))
    assert gateway.quote(ask({"role": "user", "content": "茶" * 1000})).prompt_tokens > 2000


def test_a_second_worker_quotes_without_loading_the_sdk_or_the_prices(shared, redis_url):
    Gateway(Settings(model="gpt-4o", api_key=KEY), shared).quote(ask())
    code = (
        "import sys, redis; from goalq.settings import Settings;"
        "from goalq.model.gateway import Gateway; from goalq.model.calls import ModelRequest;"
        f"gateway = Gateway(Settings(model='gpt-4o', api_key='{KEY}'), redis.Redis.from_url(sys.argv[1]));"
        "quote = gateway.quote(ModelRequest('step', []));"
        "print(quote.currency, {'openai', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, redis_url], text=True).strip() == "USD set()"
