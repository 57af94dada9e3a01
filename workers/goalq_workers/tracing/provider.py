"""Where spans go: to the provider that the user's code set, or to the collector that OTEL_* names."""

import logging
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from dotenv import dotenv_values

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

log = logging.getLogger(__name__)

_OTLP = "OTEL_EXPORTER_OTLP_"
_OTHER_SIGNALS = (f"{_OTLP}METRICS_", f"{_OTLP}LOGS_")


def find_provider() -> "TracerProvider | None":
    """Return the user's tracer provider, or one that exports by OTLP, or None if tracing is off."""
    _adopt_dotenv()
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return None
    return _users_provider() or (_exporting_provider() if _export_is_wanted() else None)


def _adopt_dotenv() -> None:
    """The SDK reads the environment alone, but users keep these beside goalq's other variables."""
    with suppress(OSError, UnicodeError):
        for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
            if name.startswith("OTEL_") and value:
                os.environ.setdefault(name, value)


def _users_provider() -> "TracerProvider | None":
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry import trace

    provider = trace.get_tracer_provider()
    return None if isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider) else provider


def _export_is_wanted() -> bool:
    names = (name for name, value in os.environ.items() if value and name.startswith(_OTLP))
    wanted = any(not name.startswith(_OTHER_SIGNALS) for name in names)
    return wanted and os.environ.get("OTEL_TRACES_EXPORTER") != "none"


def _exporting_provider() -> "TracerProvider | None":
    protocol = os.environ.get(f"{_OTLP}TRACES_PROTOCOL") or os.environ.get(f"{_OTLP}PROTOCOL")
    transport = "grpc" if protocol == "grpc" else "http"
    try:
        from opentelemetry import trace
        from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        exporters = import_module(f"opentelemetry.exporter.otlp.proto.{transport}.trace_exporter")
    except ImportError:
        # Clusters set these variables for every process, so the worker goes on.
        package = "opentelemetry-exporter-otlp-proto-grpc" if transport == "grpc" else "goalq[otel]"
        log.warning("%s* is set, but no traces are sent until %s is installed.", _OTLP, package)
        return None
    resource = Resource.create({SERVICE_NAME: "goalq"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(exporters.OTLPSpanExporter()))
    # The global one, so that the spans of tools and of their libraries are sent too.
    trace.set_tracer_provider(provider)
    return provider
