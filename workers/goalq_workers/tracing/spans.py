"""Spans for jobs, model calls and tool calls, named as the GenAI semantic conventions name them.

They hold ids, counts and error codes. Prompts, arguments, results and error messages stay in the store.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, format_trace_id

from goalq.logs import logging_ids
from goalq.model.calls import ModelCall, ModelReply, ModelRequest
from goalq.model.routing import Routes
from goalq.settings import Settings
from goalq.store.records import kind_of
from goalq.transcript import Called
from goalq_workers.tracing.goal_span import RootSpans
from goalq_workers.tracing.noop import J, R, TracedJob, Tracing


class OpenTelemetryTracing(Tracing):
    """Wraps jobs, model calls and tool calls in spans."""

    def __init__(self, tracer: Tracer, roots: RootSpans, settings: Settings) -> None:
        self._tracer, self._roots, self._routes = tracer, roots, Routes(settings)

    def job(self, job: J, run: Callable[[J], R]) -> R:
        """Run a job in a span under its goal's."""
        name = f"step {job.step.id}" if job.step else kind_of(job.record.name)
        with self._span(name, _about_job(job), SpanKind.CONSUMER, self._roots.open(job.goal)) as span:
            with logging_ids(trace_id=format_trace_id(span.get_span_context().trace_id)):
                ending = run(job)
            span.set_attribute("goalq.job.outcome", ending.outcome)
            if ending.error_code:
                _mark_failed(span, ending.error_code)
        self._roots.close(job.goal.id)
        return ending

    def model_call(self, request: ModelRequest, complete: ModelCall) -> ModelReply:
        """Make a model call in a `chat` span, with its token counts."""
        model = request.model or self._routes.model_for(request.role)
        with self._span(f"chat {model}", _about_request(request, model), SpanKind.CLIENT) as span:
            reply = complete(request)
            span.set_attributes(_known(_about_reply(reply)))
            return reply

    def tool_call(self, call: Called, invoke: Callable[[], Any]) -> Any:
        """Make a tool call in an `execute_tool` span."""
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.tool,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": call.call,
            "goalq.tool.effect": call.effect,
        }
        with self._span(f"execute_tool {call.tool}", attributes, SpanKind.INTERNAL):
            return invoke()

    @contextmanager
    def _span(
        self, name: str, attributes: Mapping[str, Any], kind: SpanKind, parent: Context | None = None
    ) -> Iterator[Span]:
        # An exception's message may quote a prompt or an argument.
        with self._tracer.start_as_current_span(
            name, parent, kind, _known(attributes), record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield span
            except Exception as error:
                _mark_failed(span, getattr(error, "code", type(error).__name__))
                raise


def _mark_failed(span: Span, code: str) -> None:
    span.set_attribute("error.type", code)
    span.set_status(StatusCode.ERROR)


def _known(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _about_job(job: TracedJob) -> dict[str, Any]:
    return {
        "goalq.goal.id": job.goal.id,
        "goalq.step.id": job.step and job.step.id,
        "goalq.job.kind": "step" if job.step else kind_of(job.record.name),
        "goalq.job.attempt": job.record.attempts,
        "goalq.job.crashes": job.record.crashes,
        "goalq.plan.version": job.goal.version,
        "goalq.worker": job.record.worker,
        "gen_ai.agent.name": job.step and job.step.agent,
        "messaging.message.id": job.record.task_id,
    }


def _about_request(request: ModelRequest, model: str | None) -> dict[str, Any]:
    return {
        "gen_ai.operation.name": "chat",
        # The conventions name the API's flavour here, whoever serves it.
        "gen_ai.provider.name": "openai",
        "gen_ai.conversation.id": request.goal_id,
        "gen_ai.request.model": model,
        "gen_ai.request.max_tokens": request.max_tokens,
        "gen_ai.request.temperature": request.temperature,
        "goalq.role": request.role,
    }


def _about_reply(reply: ModelReply) -> dict[str, Any]:
    reason = "length" if reply.cut_off else "tool_calls" if reply.tool_calls else "stop"
    return {
        "gen_ai.response.model": reply.model or None,
        "gen_ai.response.finish_reasons": [reason],
        "gen_ai.usage.input_tokens": reply.usage.prompt_tokens,
        "gen_ai.usage.output_tokens": reply.usage.completion_tokens,
        "gen_ai.usage.cache_read.input_tokens": reply.usage.cached_tokens,
        "goalq.usage.cost": reply.usage.cost,
        "goalq.usage.currency": reply.usage.currency,
    }
