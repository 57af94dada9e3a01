"""What tokens cost: the user's table, or else the data that ships with genai-prices."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from goalq.goal import Usage
from goalq.model.capabilities.providers import known_capabilities
from goalq.model.messages import mapping
from goalq.model.routing import Prices, Route
from goalq.model.shared_cache import SharedCache

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

MILLION = 1_000_000
_KEEP_SECONDS = 3600
# What a write to a cache costs, in prices of plain input: by default, and by its lifetime if that is long.
_USUAL_WRITE = 1.25
_LONG_WRITES = {"1h": 2.0, "12h": 2.5}


@dataclass(frozen=True)
class Billing:
    """What a reply says of its price."""

    cache_writes: int = 0
    """How many of the prompt's tokens were written to a cache."""
    long_writes: Mapping[str, int] = field(default_factory=dict)
    """How many of those are kept for long, by their lifetime."""
    service_tier: str | None = None
    cost: float | None = None
    """In USD."""


class PriceList:
    """Looks up models' prices. The library is slow to load, so workers share what they have looked up."""

    def __init__(self, cache: SharedCache) -> None:
        self._cache = cache
        self._loading = threading.Lock()

    def highest(self, route: Route, prompt_tokens: int, seen_tier: str | None = None) -> Prices | None:
        """The prices of a call of this size at the dearest time of day, service tier and cache write."""
        extra = route.options.extra_body
        candidates: list[Prices | None] = []
        for tier in {None, seen_tier, extra.get("service_tier")}:
            listed = self._listed(route, tier)
            if listed is None or isinstance(listed, Prices):
                candidates.append(listed)
            else:
                candidates += [_at_size(price, prompt_tokens) for price in _through_the_day(listed, tier)]
        options = mapping(extra.get("prompt_cache_options")) | mapping(extra.get("cache_control"))
        long = _LONG_WRITES.get(str(options.get("ttl")), 0)
        return most_expensive(
            [
                each
                and each.model_copy(update={"cache_write": max(_write_price(each, route), long * each.input)})
                for each in dict.fromkeys(candidates)
            ]
        )

    def priced(self, route: Route, usage: Usage, billing: Billing) -> Usage:
        """Return `usage` with its cost: by the user's table, or else as it was billed, or else as listed."""
        if billing.cost is not None and not route.options.prices:
            return usage.model_copy(update={"cost": billing.cost, "currency": "USD"})
        prices = self._listed(route, billing.service_tier)
        if prices is not None and not isinstance(prices, Prices):
            prices = _at_size(_at_time(prices, datetime.now(UTC), billing.service_tier), usage.prompt_tokens)
        if prices is None:
            return usage
        left = usage.prompt_tokens - usage.cached_tokens
        cost = usage.cached_tokens * (prices.input if prices.cached_input is None else prices.cached_input)
        writes = [(count, _LONG_WRITES[ttl] * prices.input) for ttl, count in billing.long_writes.items()]
        writes.append(
            (max(billing.cache_writes - sum(billing.long_writes.values()), 0), _write_price(prices, route))
        )
        for count, price in writes:
            cost, left = cost + min(count, left) * price, max(left - count, 0)
        cost += left * prices.input + usage.completion_tokens * prices.output
        return usage.model_copy(update={"cost": cost / MILLION, "currency": prices.currency})

    def _listed(self, route: Route, tier: str | None) -> "Prices | ModelInfo | None":
        if route.options.prices or route.setup_error:
            return route.options.prices
        note = self._cache.read(f"{route.id}:price_list") or self._look_up(route)
        if note["varies"] or tier:
            return _find(route)
        return Prices(**note["prices"]) if note["prices"] else None

    def _look_up(self, route: Route) -> dict[str, Any]:
        with self._loading:
            if note := self._cache.read(f"{route.id}:price_list"):
                return note
            model = _find(route)
            day = _through_the_day(model, None) if model else []
            found = {_at_size(price, size) for price in day for size in (0, 100 * MILLION)}
            flat = next(iter(found), None)
            note = {"varies": len(found) > 1, "prices": flat.model_dump() if flat else None}
            self._cache.add(f"{route.id}:price_list", note, _KEEP_SECONDS)
            return note


def most_expensive(candidates: list[Prices | None]) -> Prices | None:
    """Prices that cover every candidate; None if one is unknown or their currencies differ."""
    known = [prices for prices in candidates if prices]
    if len(known) < len(candidates) or len({prices.currency for prices in known}) != 1:
        return None
    return Prices(
        input=max(max(prices.input, prices.cached_input or 0, prices.cache_write or 0) for prices in known),
        output=max(prices.output for prices in known),
        currency=known[0].currency,
    )


def _find(route: Route) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    try:
        provider = snapshot.find_provider(None, None, route.address)
    except LookupError:
        provider = None  # A proxy, most likely, so the model's name must tell.
    with suppress(LookupError):
        return snapshot.find_provider_model(route.model, provider, None, None)[1]
    return None


def _through_the_day(model: "ModelInfo", tier: str | None) -> "list[ModelPrice]":
    now = datetime.now(UTC)
    return [_at_time(model, now.replace(hour=hour), tier) for hour in range(24)]


def _at_time(model: "ModelInfo", time: datetime, tier: str | None) -> "ModelPrice":
    return model.get_prices(time, {"service_tier": tier} if tier else None)


def _write_price(prices: Prices, route: Route) -> float:
    if prices.cache_write is not None:
        return prices.cache_write
    return prices.input * (_USUAL_WRITE if known_capabilities(route).cache_mark else 1)


def _at_size(price: "ModelPrice", prompt_tokens: int) -> Prices | None:
    def rate(name: str) -> float | None:
        value = getattr(price, name, None)
        if value is not None and hasattr(value, "tiers"):
            value = [value.base, *(tier.price for tier in value.tiers if prompt_tokens > tier.start)][-1]
        return None if value is None else float(value)

    prompt, completion = rate("input_mtok"), rate("output_mtok")
    if prompt is None or completion is None:
        return None
    return Prices(
        input=prompt,
        output=completion,
        cached_input=rate("cache_read_mtok"),
        cache_write=rate("cache_write_mtok"),
    )
