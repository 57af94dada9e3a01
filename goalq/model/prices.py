"""What tokens cost: the user's table, or else the data that ships with genai-prices."""

import threading
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from goalq.goal import Usage
from goalq.model.routing import Prices, Route
from goalq.model.shared_cache import SharedCache

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

MILLION = 1_000_000
_KEEP_SECONDS = 3600


class PriceList:
    """Looks up models' prices. The library is slow to load, so workers share what they have looked up."""

    def __init__(self, cache: SharedCache) -> None:
        self._cache = cache
        self._loading = threading.Lock()

    def highest(self, route: Route, prompt_tokens: int) -> Prices | None:
        """The prices of a call of this size at the most expensive time of day."""
        listed = self._listed(route)
        if listed is None or isinstance(listed, Prices):
            return listed
        return most_expensive([_at_size(price, prompt_tokens) for price in _through_the_day(listed)])

    def priced(self, route: Route, usage: Usage, cache_writes: int) -> Usage:
        """Return `usage` with its cost. `cache_writes` of its prompt tokens were written to a cache."""
        prices = self._listed(route)
        if prices is not None and not isinstance(prices, Prices):
            prices = _at_size(prices.get_prices(datetime.now(UTC)), usage.prompt_tokens)
        if prices is None:
            return usage
        cached_price = prices.input if prices.cached_input is None else prices.cached_input
        write_price = prices.input if prices.cache_write is None else prices.cache_write
        uncached = usage.prompt_tokens - usage.cached_tokens
        written = min(cache_writes, uncached)
        prompt = (
            (uncached - written) * prices.input + written * write_price + usage.cached_tokens * cached_price
        )
        cost = (prompt + usage.completion_tokens * prices.output) / MILLION
        return usage.model_copy(update={"cost": cost, "currency": prices.currency})

    def _listed(self, route: Route) -> "Prices | ModelInfo | None":
        if route.options.prices or route.setup_error:
            return route.options.prices
        note = self._cache.read(f"{route.id}:price_list") or self._look_up(route)
        if note["varies"]:
            return _find(route)
        return Prices(**note["prices"]) if note["prices"] else None

    def _look_up(self, route: Route) -> dict[str, Any]:
        with self._loading:
            if note := self._cache.read(f"{route.id}:price_list"):
                return note
            model = _find(route)
            day = _through_the_day(model) if model else []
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


def _through_the_day(model: "ModelInfo") -> "list[ModelPrice]":
    now = datetime.now(UTC)
    return [model.get_prices(now.replace(hour=hour)) for hour in range(24)]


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
