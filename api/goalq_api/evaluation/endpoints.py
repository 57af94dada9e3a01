"""Putting a reply cache in front of every model endpoint that the settings name."""

import hashlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from goalq.model.routing import OPENAI_URL
from goalq.serialization.json_codec import dumps
from goalq.settings import Settings
from goalq_api.evaluation.reply_cache import ReplyCache
from goalq_api.local_model.options import LOCAL


def through_caches(settings: Settings, folder: Path, stack: ExitStack) -> tuple[Settings, list[ReplyCache]]:
    """Start the caches on `stack`. Returns settings that call them, and the caches."""
    default_url = (settings.base_url or OPENAI_URL).rstrip("/")
    caches: dict[str, ReplyCache] = {}

    def cached(url: str) -> str:
        url = url.rstrip("/")
        if url not in caches:
            # Two endpoints may serve different models under one name. The local model's port varies.
            is_local = settings.model == LOCAL and url == default_url
            endpoint = dumps(settings.tables.get(LOCAL)) if is_local else url
            replies = folder / hashlib.sha256(endpoint.encode()).hexdigest()[:12]
            caches[url] = stack.enter_context(ReplyCache(url, replies, settings.model_timeout_seconds))
        return caches[url].url

    models = {
        name: table | {"base_url": cached(table["base_url"])} if table.get("base_url") else table
        for name, table in settings.table("models", dict[str, dict[str, Any]]).items()
    }
    changes = {"base_url": cached(default_url), "tables": settings.tables | {"models": models}}
    # The cache passes on only whole replies, so a stream would change nothing but the cache's keys.
    return settings.model_copy(update=changes | {"stream_answers": False}), list(caches.values())
