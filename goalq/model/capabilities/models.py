"""The form in which a model takes requests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Capabilities:
    """How requests are sent to one model. The defaults are standard Chat Completions."""

    api: Literal["chat", "responses"] = "chat"
    serves_responses: bool = True
    """False once the endpoint has shown that it has no Responses API."""
    server: str | None = None
    """The inference server behind the endpoint, once it has been asked."""
    checks_key_on_listing: bool = True
    """Whether the list of models accepts the key in the form that a call does."""

    schemas: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    temperature: bool = True
    limit_field: Literal["max_tokens", "max_completion_tokens"] | None = "max_tokens"
    """The Chat Completions name of the cap on a reply. None if the model takes no cap in either API."""
    output_limit: int | None = None
    thinks_long: bool = False
    """Whether the usual cap has been too small for the model's thinking."""
    fills_context: bool = False
    """The context has less room left than the cap, so the context is what ends the reply."""

    stream: bool = False
    """Whether every request must stream."""
    may_stream: bool = True
    """Whether a request that would like a stream gets one."""
    stream_usage: bool = True

    json_actions: bool = False
    max_tools: int | None = None
    """A request with more tools than this uses JSON actions."""
    portable_tools: bool = False
    """Whether tools' schemas are rewritten into the subset of JSON Schema that OpenAI and Gemini take."""
    untyped_tools: Sequence[str] = ()
    """Tools whose schemas are refused in any form, and so go in their descriptions."""

    vision: bool = True
    refused_images: Sequence[str] = ()
    """The names of the images that one request goes without."""
    own_fields: bool = True
    """Whether a reply's non-standard fields may be sent back."""
    reasoning_items: bool = True
    """Whether the Responses API's reasoning items are asked for and sent back."""
    needs_reasoning_content: bool = False
    needs_thought_signature: bool = False
    short_ids: bool = False
    alternate: bool = False

    cache_mark: Literal["cache_control", "prompt_cache_breakpoint"] | None = None
    """The field that ends a prefix to cache. None if the provider caches by itself, or not at all."""
    service_tier: str | None = None
    """The tier that the account's calls have been served in, if it is not the standard one."""
    reports_cost: bool = False
    """Whether a reply's usage has the `cost` that was billed, in USD."""

    def changed(self, changes: Mapping[str, Any]) -> "Capabilities":
        """Return a copy with these values. Unknown names, learned by a newer goalq, are ignored."""
        known = {name: value for name, value in changes.items() if name in _FIELDS}
        if "untyped_tools" in known:
            known["untyped_tools"] = (*self.untyped_tools, *known["untyped_tools"])
        return replace(self, **known)


_FIELDS = frozenset(field.name for field in fields(Capabilities))
