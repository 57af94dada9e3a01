"""One OpenTelemetry trace for each goal. OpenTelemetry is needed only while tracing is on."""

from collections.abc import Iterator
from contextlib import contextmanager

from goalq.settings import Settings
from goalq.store.store import Store
from goalq_workers.tracing.noop import Tracing
from goalq_workers.tracing.provider import find_provider

__all__ = ["Tracing", "open_tracing"]


@contextmanager
def open_tracing(settings: Settings, store: Store) -> Iterator[Tracing]:
    """Call it once the user's tools are loaded, since they may set a tracer provider."""
    provider = find_provider()
    if provider is None:
        yield Tracing()
        return
    from goalq_workers.tracing.goal_span import RootSpans
    from goalq_workers.tracing.spans import OpenTelemetryTracing

    tracer = provider.get_tracer("goalq")
    try:
        with RootSpans(tracer, store) as roots:
            yield OpenTelemetryTracing(tracer, roots, settings)
    finally:
        if flush := getattr(provider, "force_flush", None):
            flush()
