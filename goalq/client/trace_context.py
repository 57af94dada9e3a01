"""The caller's place in its own trace, so that a goal's spans join it."""

import sys


def current_traceparent() -> str | None:
    """The W3C traceparent of the current span. A process that has not imported OpenTelemetry has none."""
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    headers: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(headers)
    return headers.get("traceparent")
