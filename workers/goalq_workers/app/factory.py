"""The workers' Celery app."""

import math
import os
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from celery import bootsteps, signals
from celery.concurrency import thread

from goalq.broker.app import CHORD_SECONDS, make_app
from goalq.connection import resolve_url
from goalq.connection.clients import SILENCE_SECONDS
from goalq.redis_keys import PRIVATE_QUEUE_PREFIX
from goalq.settings import Settings
from goalq.store.store import Store
from goalq.tools.toolbox import Item
from goalq_workers import cores
from goalq_workers.app import tasks
from goalq_workers.app.forks import reset_signals_in_children
from goalq_workers.app.warmup import warm_up
from goalq_workers.periodic.announcer import Announcer
from goalq_workers.periodic.archiver import Archiver
from goalq_workers.periodic.core_keeper import CoreKeeper
from goalq_workers.runtime import Runtime, open_runtime

DEFAULT_CONCURRENCY = 16
# After that, an offer is left to the sweeper.
PUBLISH_RETRY_SECONDS = 0.5


class RuntimeHolder:
    """Opens an app's runtime when a worker needs it: `celery inspect` and Flower load no tools."""

    def __init__(self, app: Any, settings: Settings, extra: Iterable[Item]) -> None:
        self._app, self._settings, self._extra = app, settings, tuple(extra)
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._runtimes: dict[int, Runtime] = {}
        self.expects_model_calls = True
        """If not, the SDK is loaded only when a call needs it after all."""

    def runtime(self) -> Runtime:
        """Return this process's runtime, opening it on first use."""
        # By process, because the threads of one do not survive into the children of a prefork pool.
        with self._lock:
            if os.getpid() not in self._runtimes:
                opening = open_runtime(self._app, self._settings, self._extra)
                self._runtimes[os.getpid()] = self._resources.enter_context(opening)
            return self._runtimes[os.getpid()]

    def announce(self, queues: Iterable[str]) -> None:
        """Tell the other workers of `queues` what this one has, from now until it drains."""
        runtime = self.runtime()
        store = runtime.heartbeat.store
        announcer = Announcer(store, runtime.settings, runtime.toolbox, queues, runtime.draining)
        self._resources.enter_context(announcer)

    def pin_core(self) -> None:
        """Keep the calling thread, and the pool's threads that it starts, on one core."""
        if self._settings.pin_core and cores.can_pin():
            self._resources.enter_context(CoreKeeper())

    def start_archiver(self, queues: Iterable[str]) -> None:
        """Start the archiver, but not in one goal's private worker, whose settings are not the fleet's."""
        if not all(queue.startswith(PRIVATE_QUEUE_PREFIX) for queue in queues):
            runtime = self.runtime()
            self._resources.enter_context(Archiver(runtime.store, runtime.settings))

    def drain(self, **_: Any) -> None:
        """Tell running jobs to stop before their next call."""
        for runtime in list(self._runtimes.values()):
            runtime.draining.set()

    def close(self, **_: Any) -> None:
        """Stop the background threads and close the connections."""
        self._resources.close()
        self._runtimes.clear()


class OpenRuntime(bootsteps.StartStopStep):  # type: ignore[misc]
    """Starts the sweeper with the worker. The heartbeat stops only once the last job has left the pool."""

    requires = ("celery.worker.components:Pool",)

    def start(self, worker: Any) -> None:
        """Open the runtime and announce the worker's tools."""
        host: RuntimeHolder = worker.app.goalq
        gateway = host.runtime().gateway
        reset_signals_in_children()
        host.announce(worker.app.amqp.queues.consume_from)
        host.start_archiver(worker.app.amqp.queues.consume_from)
        if host.expects_model_calls:
            warm_up(gateway)
        # The children of a prefork pool would all inherit the one core.
        if isinstance(worker.pool, thread.TaskPool):
            host.pin_core()
        signals.worker_shutting_down.connect(host.drain)
        signals.worker_shutdown.connect(host.close)

    def close(self, worker: Any) -> None:
        """Start draining when the worker stops taking work."""
        worker.app.goalq.drain()


def create_app(settings: Settings, extra: Iterable[Item] = ()) -> Any:
    """Create the workers' Celery app.

    `extra` holds tools, agents and hooks besides those that the settings name.
    """
    settings = settings.model_copy(update={"redis_url": resolve_url(settings)})
    # Celery's event loop waits on the broker's connections, so a silent one holds up every new offer.
    silence = math.ceil(min(settings.lease_seconds / 3, SILENCE_SECONDS))
    app = make_app(Store(str(settings.redis_url), PUBLISH_RETRY_SECONDS, silence + 1))
    app.conf.update(
        worker_pool="threads",
        worker_consumer="goalq_workers.app.consumer:Consumer",
        worker_concurrency=DEFAULT_CONCURRENCY,
        # Together these keep a busy worker from hoarding offers that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_send_task_events=True,
        worker_disable_rate_limits=True,
        # A job is fenced by its lease, not by its message, so it runs on through a lost connection.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        result_expires=math.ceil(min(settings.keep_seconds, CHORD_SECONDS)),
        result_chord_expires=math.ceil(min(settings.keep_seconds, CHORD_SECONDS)),
    )
    app.conf.broker_transport_options |= {"health_check_interval": silence, "socket_timeout": silence + 1}
    app.goalq = RuntimeHolder(app, settings, extra)
    app.steps["worker"].add(OpenRuntime)
    tasks.register(app)
    return app
