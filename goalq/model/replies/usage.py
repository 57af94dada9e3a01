"""A reply's token counts, under whichever names the endpoint reports them."""

import math
from contextlib import suppress
from typing import Any

from goalq.goal import Usage
from goalq.model import tokens
from goalq.model.backend import Completion
from goalq.model.calls import ModelRequest
from goalq.model.messages import mapping
from goalq.model.prices import Billing
from goalq.serialization.json_codec import dumps

_WRITTEN = ("cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens")


def read_usage(completion: Completion, request: ModelRequest) -> Usage:
    """Return the reported counts, with a high estimate for any that is missing."""
    reported = completion.usage
    prompt = _count(reported, "prompt_tokens", "input_tokens")
    written = _count(reported, "completion_tokens", "output_tokens")
    if prompt:  # Gemini bills thinking, yet counts it only in the total.
        written = max(written, _count(reported, "total_tokens") - prompt)
    output = [value for name, value in completion.message.items() if value and name != "role"]
    # A reply that reached its cap, or did not arrive whole, may have been billed up to the cap.
    to_the_cap = completion.lost_output or completion.finish_reason == "length"
    uncounted = not written and (bool(output) or to_the_cap)
    if uncounted:
        written = (to_the_cap and request.max_tokens) or tokens.most_tokens(dumps(output))
    flat = _flat(reported)
    cached = _count(flat, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    # Gateways that pass on Anthropic's counts leave the cache's tokens out of the prompt's.
    if (
        0
        < prompt
        < (apart := _count(flat, "cache_read_input_tokens") + _count(flat, "cache_creation_input_tokens"))
    ):
        prompt += apart
    return Usage(
        model_calls=1,
        prompt_tokens=prompt or tokens.prompt_tokens(request),
        completion_tokens=written,
        cached_tokens=min(prompt, cached),
        estimated=not prompt or uncounted,
    )


def read_billing(completion: Completion, *, reports_cost: bool) -> Billing:
    """Return what a reply says of its price, besides its counts of tokens."""
    flat = _flat(completion.usage)
    by_lifetime = mapping(flat.get("cache_write_tokens_details")) | mapping(flat.get("cache_creation"))
    long_writes = {
        "12h": _count(by_lifetime, "ttl_12h_tokens"),
        "1h": _count(by_lifetime, "ephemeral_1h_input_tokens"),
    }
    # With a key of the user's own at OpenRouter, `cost` is only its fee.
    upstream = mapping(flat.get("cost_details")).get("upstream_inference_cost") if flat.get("is_byok") else 0
    costs: list[Any] = [flat.get("cost"), upstream]
    is_known = reports_cost and all(type(cost) in (int, float) and 0 <= cost < math.inf for cost in costs)
    tier = completion.service_tier
    return Billing(
        _count(flat, *_WRITTEN),
        long_writes,
        tier if isinstance(tier, str) and tier not in ("", "auto", "default", "standard") else None,
        sum(costs) if is_known else None,
    )


def _flat(reported: dict[str, Any]) -> dict[str, Any]:
    return reported | mapping(reported.get("prompt_tokens_details") or reported.get("input_tokens_details"))


def _count(usage: dict[str, Any], *names: str) -> int:
    for name in names:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            if (count := int(usage[name])) > 0:
                return count
    return 0
