"""Tests of a model's set-up and abilities, for `goalq doctor`. Each makes one or two short calls."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from redis import Redis

from goalq.http.exchange import TransportError
from goalq.model.calls import ModelReply, ModelRequest, ToolSchema
from goalq.model.capabilities.quirks import ENDPOINT, MODEL, Quirk
from goalq.model.errors import AccountProblem, ModelError
from goalq.model.gateway import Gateway
from goalq.model.provider_errors import ProviderError
from goalq.model.routing import Route
from goalq.model.tool_calls.arguments import read_json
from goalq.serialization.json_codec import dumps
from goalq.settings import Settings

_CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
_WEATHER = ToolSchema("get_weather", "Look up the weather in a city now.", _CITY)
# The prompt does not name the field, so only an endpoint that passes the schema on can get it right.
_CAPITAL = {
    "type": "object",
    "properties": {"seat_of_government": {"type": "string"}},
    "required": ["seat_of_government"],
    "additionalProperties": False,
}
_MODELS_SHOWN = 10


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    check: str
    """`key`, `model`, `tool calling`, `JSON schemas` or `learned`."""
    ok: bool
    """False if goals will fail until something is changed."""
    detail: str
    advice: str | None = None
    """What to change. A finding that is `ok` may have some too."""


def probe(settings: Settings) -> Iterator[Finding]:
    """All findings, as they are made. Nothing is tested behind a key or a model that does not work."""
    key = check_key(settings)
    yield key
    if not key.ok:
        return
    with closing(Gateway(settings)) as gateway:
        models = [route.model for route in gateway.routes.in_use()]
    answering = [check_model(settings, model) for model in models]
    yield from answering
    if all(finding.ok for finding in answering):
        yield check_tools(settings)
        yield check_schemas(settings)


def learned(settings: Settings, redis: Redis, *, forget: bool = False) -> Iterator[Finding]:
    """Yield what workers have learned of the configured models. With `forget`, drop it instead."""
    with closing(Gateway(settings, redis)) as gateway:
        routes = gateway.routes.in_use()
        names = [*settings.tables.get("models", ()), *(route.fallback for route in routes if route.fallback)]
        usable = [route for route in (*routes, *map(gateway.routes.to, names)) if not route.setup_error]
        clients = [gateway.caller(route) for route in usable]
        details = dict.fromkeys(
            _describe(quirk, client.route) for client in clients for quirk in client.quirks.current()
        )
        for client in clients if forget else ():
            client.quirks.forget()
    if forget:
        yield Finding("learned", True, f"Forgot all that workers had learned of the models ({len(details)}).")
    for detail in () if forget else details:
        yield Finding("learned", True, detail)


def _describe(quirk: Quirk, route: Route) -> str:
    subject = quirk.model or route.address
    scope = "" if quirk.scope in (MODEL, ENDPOINT) else f", only with the {quirk.scope}"
    minutes = math.ceil((quirk.expires - time.time()) / 60)
    return f"{subject}{scope}: {quirk.name} = {dumps(quirk.value)} for {minutes} more min. {quirk.reason}"


def check_key(settings: Settings) -> Finding:
    """Check that the settings are complete, and that the endpoint is reachable and takes the key."""
    with closing(Gateway(settings)) as gateway:
        if missing := gateway.missing():
            return Finding("key", False, "The model's settings are incomplete.", missing)
        if trouble := gateway.reachable():
            return Finding("key", False, "The endpoint cannot be used.", trouble)
        return Finding(
            "key", True, f"{gateway.routes.in_use()[0].address} is there and did not refuse the key."
        )


def check_model(settings: Settings, model: str | None = None) -> Finding:
    """Check that a model answers, and whether its usage and price are known."""
    with closing(_alone(settings)) as gateway:
        model = model or gateway.routes.model_for("step")
        try:
            usage = gateway.complete(_request("Reply with the word OK.", model)).usage
        except ModelError as error:
            served = (
                _served(gateway, gateway.routes.to(model))
                if model and isinstance(error, AccountProblem)
                else ""
            )
            return Finding("model", False, f"{model or 'The model'} does not answer.", f"{error}{served}")
    detail = f"{model} answers" + (
        ", but reports no usage, so tokens are estimated." if usage.estimated else "."
    )
    unpriced = (
        f'Its price is unknown: for costs and max_cost, set prices in [models."{model}"] of goalq.toml.'
    )
    return Finding("model", True, detail, unpriced if usage.cost is None else None)


def check_tools(settings: Settings) -> Finding:
    """Try native tool calls, whatever the settings say, and then JSON actions."""
    with closing(Gateway(settings)) as gateway:
        model = gateway.routes.model_for("step")
        set_to_json = model is not None and gateway.routes.to(model).json_actions
    try:
        called, switched = _calls_tool(settings, model, "native")
        if called and not switched:
            advice = "tool_mode is json; native allows several calls in a turn." if set_to_json else None
            return Finding("tool calling", True, f"{model} calls tools natively.", advice)
        acts = called or _calls_tool(settings, model, "json")[0]
    except ModelError as error:
        return Finding("tool calling", False, "The test call failed.", str(error))
    if not acts:
        detail = f"{model} called no tool, neither natively nor through JSON actions."
        return Finding("tool calling", False, detail, "Set GOALQ_MODEL to a model that can use tools.")
    detail = f"{model} has no native tool calling here, but acts through JSON actions."
    advice = f'Set GOALQ_TOOL_MODE=json, or tool_mode = "json" in [models."{model}"] of goalq.toml.'
    return Finding("tool calling", set_to_json or switched, detail, None if set_to_json else advice)


def check_schemas(settings: Settings) -> Finding:
    """Check whether the planner's model keeps to a JSON schema."""
    with closing(_alone(settings)) as gateway:
        model = gateway.routes.model_for("planner")
        request = replace(_request("What is the capital of France?", model), schema=_CAPITAL)
        try:
            reply = gateway.complete(request)
        except ModelError as error:
            return Finding("JSON schemas", False, "The test call failed.", str(error))
        enforced = (
            gateway.caller(gateway.routes.to(reply.model)).capabilities(request).schemas == "json_schema"
        )
    if _fits_capital(reply):
        how = "keeps to a JSON schema" if enforced else "takes no JSON schema, but follows one in the prompt"
        return Finding("JSON schemas", True, f"{model} {how}.")
    advice = (
        "Plans are checked and asked for again; if they keep failing, set GOALQ_PLANNER_MODEL to another."
    )
    return Finding("JSON schemas", True, f"{model} ignores JSON schemas.", advice)


def _request(prompt: str, model: str | None) -> ModelRequest:
    # Room for a model that thinks first, and a bound for one that rambles.
    return ModelRequest(
        "doctor", [{"role": "user", "content": prompt}], model=model, temperature=0, max_tokens=1024
    )


def _alone(settings: Settings, **options: Any) -> Gateway:
    """A gateway that has learned nothing, and in which no fallback can answer for the model under test."""
    tables = settings.tables.get("models", {})
    models = {name: table | options | {"fallback": None} for name, table in tables.items()}
    changes = options | {"fallback_model": None, "tables": settings.tables | {"models": models}}
    return Gateway(settings.model_copy(update=changes))


def _calls_tool(settings: Settings, model: str | None, tool_mode: str) -> tuple[bool, bool]:
    """Whether the model called the tool, and whether the gateway turned to JSON actions by itself."""
    request = replace(_request("Use the tool to look up the weather in Paris.", model), tools=(_WEATHER,))
    with closing(_alone(settings, tool_mode=tool_mode)) as gateway:
        reply = gateway.complete(request)
        switched = gateway.caller(gateway.routes.to(reply.model)).capabilities(request).json_actions
    return any(call.name == _WEATHER.name and not call.fault for call in reply.tool_calls), switched


def _fits_capital(reply: ModelReply) -> bool:
    with suppress(ValueError, TypeError, KeyError):
        return isinstance(read_json(reply.content)["seat_of_government"], str)
    return False


def _served(gateway: Gateway, route: Route) -> str:
    with suppress(ProviderError, TransportError, ValueError, TypeError, KeyError):
        names = [str(model["id"]) for model in json.loads(gateway.caller(route).list_models().text)["data"]]
        if names and route.model not in names:
            return f" The endpoint lists: {', '.join(names[:_MODELS_SHOWN])}."
    return ""
