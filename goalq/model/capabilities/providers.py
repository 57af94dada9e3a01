"""How known providers differ from standard Chat Completions. Whatever is not listed here is learned."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from goalq.model.capabilities.models import Capabilities
from goalq.model.routing import Route

_OPENAI = r"api\.openai\.com|openai\.azure\.com|cognitiveservices\.azure\.com"
_ANTHROPIC = r"api\.anthropic\.com"
_GEMINI = r"generativelanguage\.googleapis\.com"
_DEEPSEEK = r"api\.deepseek\.com"
_DASHSCOPE = r"aliyuncs\.com"
_ANY = r".*"  # For a model that keeps its maker's rules behind a gateway.
_CURRENT_GPT = r"gpt-(5\.[6-9]|[6-9])"


@dataclass(frozen=True)
class Profile:
    """Values of `Capabilities` for the models that match `model` at the hosts that end in `host`."""

    host: str
    model: str
    capabilities: dict[str, Any]


_CAPS_THINKING = {"limit_field": "max_completion_tokens"}

# Later rows win.
PROFILES = (
    Profile(_OPENAI, "", {"portable_tools": True}),
    Profile(r"api\.openai\.com", "", {"limit_field": "max_completion_tokens"}),
    # These refuse tools with reasoning on Chat Completions, or are not served there at all.
    Profile(_OPENAI, rf"^{_CURRENT_GPT}|-(pro|codex|deep-research)\b", {"api": "responses"}),
    # Its compatible endpoint ignores `response_format` instead of refusing it.
    Profile(_ANTHROPIC, "", {"schemas": "prompt", "checks_key_on_listing": False}),
    Profile(_GEMINI, "", {"portable_tools": True}),
    Profile(_GEMINI, r"gemini-[3-9]", {"needs_thought_signature": True}),
    Profile(_DEEPSEEK, "", {"schemas": "json_object", "needs_reasoning_content": True}),
    # Their `max_tokens` leaves thinking uncapped. Older models there do not take the other field.
    Profile(_ANY, r"^qwen(3\.[5-9]-(plus|flash)|3\.[7-9]-max|[4-9][\d.]*-(plus|flash|max))", _CAPS_THINKING),
    Profile(
        _DASHSCOPE,
        r"(?i)^(kimi-k(2\.[5-9]|[3-9])|glm-[5-9]|minimax-m(2\.[5-9]|[3-9])|deepseek-v[4-9])",
        _CAPS_THINKING,
    ),
    # Prompt caches. Gemini, DeepSeek, vLLM and older GPT models find shared prefixes by themselves.
    Profile(_ANY, rf"(^|/){_CURRENT_GPT}", {"cache_mark": "prompt_cache_breakpoint"}),
    Profile(_ANY, r"claude|(^|/)qwen[\d.]*-(coder-)?(plus|flash|max)", {"cache_mark": "cache_control"}),
    Profile(_ANTHROPIC, "", {"cache_mark": None}),  # Its compatible endpoint has no cache.
    Profile(r"openrouter\.ai", "", {"reports_cost": True}),
)


def known_capabilities(route: Route) -> Capabilities:
    """Return what the profiles and the settings say of a model, before anything is learned."""
    host = urlsplit(route.base_url).hostname or ""
    capabilities = Capabilities(
        json_actions=route.json_actions, stream=route.options.extra_body.get("stream") is True
    )
    for profile in PROFILES:
        if re.search(rf"(^|\.)({profile.host})$", host) and re.search(profile.model, route.model):
            capabilities = capabilities.changed(profile.capabilities)
    return capabilities


def configured_capabilities(route: Route) -> dict[str, Any]:
    """Return what the model's table fixes, which no profile or quirk may change."""
    fixed = {"api": route.options.api, "vision": route.options.vision}
    return {name: value for name, value in fixed.items() if value is not None}
