"""What all the jobs of one worker process share."""

import logging
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from goalq.broker.publisher import Publisher
from goalq.connection import durability_warnings
from goalq.connection.diagnosis import WORKER_COMMANDS
from goalq.errors import SetupError, describe_error
from goalq.goal.defaults import read_defaults
from goalq.model.gateway import Gateway
from goalq.security.redaction import Redactor, redact_logs
from goalq.settings import Settings
from goalq.store.disk import find_disk
from goalq.store.store import Store
from goalq.tools.toolbox import Item, Toolbox
from goalq.usage import usage_options
from goalq_workers.crash_isolation import Isolation
from goalq_workers.periodic.heartbeat import Heartbeat
from goalq_workers.periodic.scheduler import Scheduler
from goalq_workers.periodic.sweeper import Sweeper
from goalq_workers.spec_cache import SpecCache
from goalq_workers.tools.invoke import Invoker
from goalq_workers.tools.loading import load_toolbox
from goalq_workers.tools.rate_limits import ToolRateLimits
from goalq_workers.tracing import Tracing, open_tracing
from goalq_workers.user_apps import notify_app
from goalq_workers.webhook_options import WebhookOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    """The store, tools, model gateway and background threads of one worker process."""

    settings: Settings
    store: Store
    toolbox: Toolbox
    gateway: Gateway
    invoker: Invoker
    pacing: ToolRateLimits
    publisher: Publisher
    heartbeat: Heartbeat
    redact: Redactor
    tracing: Tracing
    defaults: dict[str, Any] = field(default_factory=dict)
    draining: threading.Event = field(default_factory=threading.Event)
    isolation: Isolation = field(default_factory=Isolation)
    specs: SpecCache = field(default_factory=SpecCache)


@contextmanager
def open_runtime(app: Any, settings: Settings, extra: Iterable[Item]) -> Iterator[Runtime]:
    """Connect to Redis, load the tools and start the background threads, until the block ends."""
    redact = Redactor(settings)
    redact_logs(redact)
    # Checked now, or a typo would show only by failing a notification or a submission.
    settings.table("webhooks", WebhookOptions)
    defaults = read_defaults(settings)
    usage_options(settings)
    with ExitStack() as resources:
        # A job waits out any outage: it may hold a paid reply or the result of an unsafe call.
        store = Store(str(settings.redis_url), retry_seconds=math.inf, archive_url=settings.archive_url)
        resources.callback(store.close)
        store.check_setup(WORKER_COMMANDS)
        for warning in store.read(durability_warnings):
            log.warning(warning)
        store.sync = find_disk(store, settings.sync_writes).sync
        toolbox = resources.enter_context(load_toolbox(settings, extra))
        _run_start_hooks(toolbox)
        notify_app(settings)
        gateway = Gateway(settings, store.redis)
        publisher = Publisher(store, app)
        heartbeat = resources.enter_context(Heartbeat(store.url, settings.lease_seconds))
        resources.enter_context(Sweeper(store, publisher, settings.lease_seconds))
        resources.enter_context(Scheduler(store, publisher, settings))
        pacing = ToolRateLimits(store.redis, settings.lease_seconds)
        tracing = resources.enter_context(open_tracing(settings, store))
        services = gateway, Invoker(toolbox), pacing, publisher, heartbeat, redact, tracing
        yield Runtime(settings, store, toolbox, *services, defaults)


def _run_start_hooks(toolbox: Toolbox) -> None:
    for hook in toolbox.start_hooks:
        try:
            hook()
        except Exception as error:
            raise SetupError(f"A hook failed at the worker's start: {describe_error(error)}") from error
