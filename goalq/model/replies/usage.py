"""A reply's token counts, under whichever names the endpoint reports them."""

from contextlib import suppress
from typing import Any

from goalq.goal import Usage
from goalq.model import tokens
from goalq.model.backend import Completion
from goalq.model.calls import ModelRequest
from goalq.model.messages import mapping
from goalq.serialization.json_codec import dumps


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
    cached = _count(_flat(reported), "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    return Usage(
        model_calls=1,
        prompt_tokens=prompt or tokens.prompt_tokens(request),
        completion_tokens=written,
        cached_tokens=min(prompt, cached),
        estimated=not prompt or uncounted,
    )


def cache_write_tokens(reported: dict[str, Any]) -> int:
    """Return how many of the prompt's tokens were written to the provider's cache."""
    return _count(
        _flat(reported), "cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens"
    )


def _flat(reported: dict[str, Any]) -> dict[str, Any]:
    return reported | mapping(reported.get("prompt_tokens_details") or reported.get("input_tokens_details"))


def _count(usage: dict[str, Any], *names: str) -> int:
    for name in names:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            if (count := int(usage[name])) > 0:
                return count
    return 0
