"""Notices that Ollama cut a prompt to fit its context, which only the count of prompt tokens shows.

Ollama first drops the oldest messages other than the system's and the last. If the rest is still too long,
it keeps as many tokens as the context holds or, in later versions, half as many. Its count includes the
tokens that came from its prefix cache.
"""

import re
from contextlib import suppress
from typing import Any

from goalq.goal import Usage
from goalq.http.exchange import TransportError
from goalq.model import tokens
from goalq.model.backend import json_object
from goalq.model.calls import ModelRequest
from goalq.model.endpoint import Endpoint
from goalq.model.messages import mapping, text_of
from goalq.model.routing import Route

_USUAL_CONTEXTS = [2048 << doublings for doublings in range(8)]
# A conversation this close to the context may have lost a short message, and leaves no room for a reply.
_NEARLY_FULL = 0.9
# Tokenizers split text at these boundaries before they merge anything.
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[^\x00-\x7f]{1,2}|[!-/:-@\[-`{-~]{2,}|[,.:;!?](?=\s)")


def describe(sent: ModelRequest, usage: Usage, endpoint: Endpoint, route: Route) -> str | None:
    """Return a sentence if the prompt was cut, or None."""
    if usage.estimated:
        return None
    context = _context(endpoint, route.model)
    cut = _cut_to(context, sent, usage.prompt_tokens) if context else _cut_to_some(sent, usage.prompt_tokens)
    if not cut:
        return None
    size = f" of {context:,} tokens" if context else ""
    return (
        f"The prompt is too long for {route.model} at {route.address}: Ollama read only "
        f"{usage.prompt_tokens:,} tokens of it, to fit its context{size}. "
        "Raise OLLAMA_CONTEXT_LENGTH, or num_ctx in the model's Modelfile."
    )


def loaded_models(endpoint: Endpoint) -> list[Any] | None:
    """Ask Ollama which models it has loaded. None if the endpoint does not answer as Ollama does."""
    with suppress(TransportError):
        models = json_object(endpoint.page("../api/ps").text).get("models")
        return models if isinstance(models, list) else None
    return None


def _context(endpoint: Endpoint, model: str) -> int | None:
    """Asked for each time: whoever gets this error will restart Ollama with a larger context."""
    for loaded in map(mapping, loaded_models(endpoint) or ()):
        if loaded.get("name") in (model, f"{model}:latest") and isinstance(loaded.get("context_length"), int):
            return int(loaded["context_length"])
    return None


def _cut_to(context: int, sent: ModelRequest, counted: int) -> bool:
    if tokens.prompt_tokens(sent) <= context:
        return False
    droppable = sum(message["role"] != "system" for message in sent.messages) > 1
    nearly_full = droppable and counted > _NEARLY_FULL * context
    return _is_size_after_a_cut(counted, context) or nearly_full or counted < len(_PIECE.findall(_text(sent)))


def _cut_to_some(sent: ModelRequest, counted: int) -> bool:
    """Without the context's size, only a clear case counts. A very low count may be a cache's doing."""
    most = tokens.prompt_tokens(sent)
    if any(_is_size_after_a_cut(counted, context) for context in _USUAL_CONTEXTS if context < most):
        return True
    return _USUAL_CONTEXTS[0] // 2 <= counted < tokens.fewest_tokens(_text(sent))


def _is_size_after_a_cut(counted: int, context: int) -> bool:
    return counted in (context - 1, context, context // 2 + 2, context // 2 + 3)


def _text(sent: ModelRequest) -> str:
    """What every chat template shows. Tools are left out, since some templates drop them."""
    return " ".join(text_of(message.get("content")) for message in sent.messages)
