"""An OTLP/HTTP receiver on loopback."""

from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from goalq.testing import Raw
from goalq.testing.scripted_model.server import LoopbackServer


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    failed: bool
    attributes: dict
    service: str


def _plain(value):
    found = getattr(value, value.WhichOneof("value"))
    return [_plain(item) for item in found.values] if value.HasField("array_value") else found


def _as_dict(attributes):
    return {attribute.key: _plain(attribute.value) for attribute in attributes}


class Collector:
    def __init__(self):
        self.spans, self.bodies = [], []

    def __enter__(self):
        self._server = LoopbackServer(self._receive)
        endpoint = f"http://127.0.0.1:{self._server.port}"
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_BSP_SCHEDULE_DELAY": "50"}
        return self

    def __exit__(self, *_):
        self._server.stop()

    def _receive(self, route, _headers, body):
        if route != "POST /v1/traces":
            return Raw(404, {})
        self.bodies.append(body)
        for group in ExportTraceServiceRequest.FromString(body).resource_spans:
            service = _as_dict(group.resource.attributes)["service.name"]
            for span in (span for scope in group.scope_spans for span in scope.spans):
                ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                failed = span.status.code == span.status.STATUS_CODE_ERROR
                self.spans.append(Span(span.name, *ids, failed, _as_dict(span.attributes), service))
        return Raw(200, "")
