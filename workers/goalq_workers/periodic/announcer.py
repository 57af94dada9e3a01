"""Tells the other workers of a queue that this worker serves it, and with which tools and agents."""

import hashlib
import threading
from collections.abc import Iterable
from functools import lru_cache

from goalq import redis_keys
from goalq.serialization.json_codec import dumps
from goalq.settings import Settings
from goalq.store.jobs import toolsets
from goalq.store.store import Store
from goalq.tools.base import Tool
from goalq.tools.toolbox import Toolbox
from goalq_workers.periodic.base import PeriodicThread

ANNOUNCEMENTS_PER_LEASE = 3


@lru_cache(maxsize=4096)
def signature_of(tool: Tool) -> str:
    """A hash of a tool's parameters, with their types and defaults but without their descriptions."""
    properties = {
        name: schema | {"description": None} if isinstance(schema, dict) else schema
        for name, schema in tool.parameters.get("properties", {}).items()
    }
    schema = tool.parameters | {"properties": properties}
    return hashlib.sha256(dumps(schema, sort_keys=True).encode()).hexdigest()[:8]


class Announcer(PeriodicThread):
    """Repeats this worker's announcement until it starts to drain."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        toolbox: Toolbox,
        queues: Iterable[str],
        draining: threading.Event,
    ) -> None:
        super().__init__()
        self._store, self._settings, self._draining = store.with_retry_timeout(0), settings, draining
        signatures = {name: signature_of(toolbox.tools[name]) for name in sorted(toolbox.tools)}
        undos = [name for name in signatures if toolbox.tools[name].undo]
        self._toolset = toolsets.Toolset(tools=signatures, agents=sorted(toolbox.agents), undos=undos)
        # A private queue has no other worker to tell.
        self._queues = [queue for queue in queues if not queue.startswith(redis_keys.PRIVATE_QUEUE_PREFIX)]

    def tick(self) -> float:
        """Renew the announcement, unless the worker is draining."""
        seconds = self._settings.lease_seconds
        if self._queues and not self._draining.is_set():
            keep_seconds = self._settings.missing_tool_seconds
            toolsets.announce(self._store, self._toolset, self._queues, seconds, keep_seconds)
        return seconds / ANNOUNCEMENTS_PER_LEASE
