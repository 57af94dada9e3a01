"""Prompts hit providers' caches, and replies are priced as they were billed."""

import threading
from itertools import islice

import pytest

import goalq
from goalq.model.calls import IMAGES, SHARED, ModelRequest
from goalq.model.capabilities.providers import known_capabilities
from goalq.model.routing import Routes
from goalq.settings import Settings
from goalq.testing import ScriptedModel, call
from goalq.tools.toolbox import Toolbox
from goalq_planner.planning.request import plan_request
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.truncate import DEFAULT_CHARS
from goalq_workers.testing import local_goalq
from tests.model.caching_providers import PROVIDERS
from tests.model.strict_openai import StrictOpenAI
from tests.model.wire import PRICE, after, ask, completion, refusal
from tests.support.waiting import until

CONTRACT = "".join(
    f"Clause {n}: the supplier delivers lot {n * 7} within {n % 9} days.\n" for n in range(400)
)
STEPS = [
    {"id": f"s{n}", "task": f"Check part {n} of contract.txt", "depends_on": [f"s{n - 1}"] if n else []}
    for n in range(10)
]
ASKED = {"role": "user", "content": "Shared.\n\nOwn.", SHARED: len("Shared.")}


def look_up(customer_id: str, status: str = "open", limit: int = 20) -> list[dict]:
    """Find a customer's records, newest first.

    Args:
        customer_id: the id that the billing system gave the customer.
        status: open, closed or all.
        limit: the most records to return.
    """
    return []


TOOLS = [goalq.tool(look_up, name=f"find_records_{n}", effect="read") for n in range(30)]


TOGETHER = "Check four parts side by side"
ARRIVED, ANSWER = [], threading.Event()


def at_once(request):
    ARRIVED.append(ANSWER.is_set())
    assert ANSWER.wait(60)
    return "It is in order."


@pytest.fixture(scope="module")
def stage():
    caches = {name: make() for name, make in PROVIDERS.items()}

    def script(request):
        if TOGETHER in request.text:
            return at_once(request)
        next(cache for cache in caches.values() if cache.model == request.body["model"]).bill(request.body)
        return {"steps": STEPS} if request.role == "planner" else "It is in order."

    tables = {"models": {cache.model: {} for cache in caches.values()}}
    tables["models"]["gpt-5.6-sol"]["api"] = "responses"
    with ScriptedModel(script) as model, local_goalq(model=model, tables=tables) as client:
        yield client, caches


@pytest.mark.parametrize("provider", PROVIDERS)
def test_ten_steps_over_a_long_file_cost_a_fraction(stage, provider):
    client, cache = stage[0], stage[1][provider]
    goal = client.submit(
        "Check the contract", files={"contract.txt": CONTRACT.encode()}, model=cache.model
    ).wait(60)
    assert (goal.status, len(goal.steps)) == ("completed", 10)
    assert cache.share() <= 0.35


def test_steps_that_start_together_let_one_write_the_cache_first(stage):
    plan = [step | {"depends_on": []} for step in STEPS[:4]]
    files = {"contract.txt": CONTRACT.encode()}
    handle = stage[0].submit(TOGETHER, plan=plan, files=files, model="qwen3.7-plus")
    try:
        waits = (event for event in handle.events(timeout=20) if "shared prompt" in str(event))
        assert list(islice(waits, 3)) and until(lambda: ARRIVED)
    finally:
        ANSWER.set()
    assert handle.wait(60).status == "completed" and ARRIVED.count(False) == 1


TOO_SHORT = pytest.mark.xfail(strict=True, reason="Gemini 3 caches nothing under 4,096 tokens.")


@pytest.mark.parametrize(
    "provider", [pytest.param(p, marks=[TOO_SHORT] * (p == "Gemini")) for p in PROVIDERS]
)
def test_the_hundredth_planner_call_costs_a_fraction(serve, connect, provider):
    cache, toolbox = PROVIDERS[provider](), Toolbox.of(*TOOLS)
    gateway = connect(serve(lambda request: cache.bill(request.body) or "{}"))
    for number in range(100):
        planned = plan_request(GoalContext(f"Refund order {number}, and tell its customer.", toolbox))
        gateway.complete(
            ModelRequest("planner", planned.prompt(DEFAULT_CHARS), schema=planned.schema, model=cache.model)
        )
    assert cache.share(slice(99, 100)) <= 0.35


@pytest.mark.parametrize("provider", list(PROVIDERS)[:3])
def test_each_turn_reads_the_one_before_however_many_calls_it_made(serve, connect, provider):
    cache = PROVIDERS[provider]()
    gateway = connect(serve(lambda r: cache.bill(r.body) or [call("price", count=n) for n in range(25)]))
    history = [ASKED]
    for _ in range(6):
        history += after(gateway.complete(ask(*history, tools=(PRICE,), model=cache.model)), "4.5 " * 100)
    assert cache.share(slice(5, 6)) < 0.35


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("images", [0, 1])
def test_marks_fit_openais_types_and_a_script_sees_the_same_messages(serve, connect, api, images):
    model = serve(StrictOpenAI(lambda _: "fine"))
    gateway = connect(
        model, settings={"tables": {"models": {name: {"api": api} for name in ("m", "gpt-5.6")}}}
    )
    shown = ASKED | {IMAGES: [{"name": "a", "content_type": "image/png", "attached": True}] * images}
    for name in "m", "gpt-5.6":
        gateway.complete(ModelRequest("step", [ask().messages[0], shown], model=name, read_file=str.encode))
    plain, marked = model.requests
    assert marked.messages == plain.messages and str(marked.body).count("prompt_cache_breakpoint") == 2


def test_a_gateway_that_refuses_marks_gets_none_from_then_on(serve, connect):
    model = serve(lambda r: refusal("content must be a string") if "cache_control" in str(r.body) else "fine")
    gateway = connect(model)
    for _ in range(2):
        gateway.complete(ask(ASKED, model="claude-x"))
    assert len(model.requests) == 3


def usage(**details):
    return {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": details}


def test_a_service_tier_is_priced_and_then_reserved(serve, connect):
    tiers = [completion("ok", top={"service_tier": tier}) for tier in ("default", "flex", "priority")]
    gateway, request = connect(serve(*tiers)), ask(model="gpt-5.6-sol")
    quote = gateway.quote(request)
    standard, flex, priority = (gateway.complete(request).usage.cost for _ in tiers)
    assert (flex, priority) == pytest.approx((standard / 2, standard * 2))
    assert gateway.quote(request).completion_price == pytest.approx(2 * quote.completion_price)


@pytest.mark.parametrize(
    ("counts", "cost"),
    [
        (usage(cache_write_tokens=1000), 1250),
        (usage(cache_write_tokens=1000, cache_write_tokens_details={"ttl_12h_tokens": 400}), 400 * 2.5 + 750),
        (usage(cache_creation_tokens=1000, cache_creation={"ephemeral_1h_input_tokens": 1000}), 2000),
        ({"prompt_tokens": 10, "completion_tokens": 1, "cache_read_input_tokens": 1000}, 110),
    ],
)
def test_a_cache_write_is_priced_by_its_lifetime(serve, connect, counts, cost):
    prices = {"input": 1e6, "output": 0, "cached_input": 1e5, "cache_write": 1.25e6}
    gateway = connect(
        serve(completion("ok", usage=counts)),
        prices=prices,
        extra_body={"prompt_cache_options": {"ttl": "12h"}},
    )
    assert gateway.complete(ask()).usage.cost == pytest.approx(cost)
    assert gateway.quote(ask()).prompt_price == pytest.approx(2.5)


def test_openrouters_own_bill_is_the_cost(serve, connect, monkeypatch):
    known = known_capabilities(Routes(Settings(base_url="https://openrouter.ai/api/v1")).to("new"))
    monkeypatch.setattr("goalq.model.client.known_capabilities", lambda _: known)
    gateway = connect(serve(completion("ok", usage=usage() | {"cost": 0.25})))
    assert gateway.complete(ask(model="new")).usage.cost == 0.25
