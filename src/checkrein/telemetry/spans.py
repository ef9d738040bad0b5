"""A span for each call. It names the agent, the tool and the result, and never holds an argument or a message."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from checkrein.errors import CheckreinError
from checkrein.redaction import mask

W3C = TraceContextTextMapPropagator()

_call: ContextVar[Span | None] = ContextVar("call", default=None)
_tracer, _has_provider = trace.get_tracer("checkrein"), False


def use_provider(provider: trace.TracerProvider | None) -> None:
    """With None, spans go to the program's global provider, if it has one."""
    global _tracer, _has_provider
    _tracer, _has_provider = trace.get_tracer("checkrein", tracer_provider=provider), provider is not None


def _is_tracing() -> bool:
    """Even a span that goes nowhere takes time."""
    return _has_provider or not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


@contextmanager
def call_span(agent: str, tool: str, *carriers: Mapping[str, Any]) -> Iterator[Span]:
    """It joins the trace of the first carrier that has a `traceparent`. Inside a call's span, it is that span."""
    if (span := _call.get()) is not None:
        yield span
        return
    carrier = next((one for one in carriers if isinstance(one.get("traceparent"), str)), {})
    headers = {name: carrier[name] for name in W3C.fields if isinstance(carrier.get(name), str)}
    if not (headers or _is_tracing()):
        yield trace.INVALID_SPAN
        return
    tool = mask(tool[:1000])[:200].encode(errors="replace").decode()
    with _tracer.start_as_current_span(
        f"tools/call {tool}",
        W3C.extract(headers) if headers else None,
        SpanKind.SERVER if carriers else SpanKind.INTERNAL,
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "gen_ai.agent.name": agent},
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        outer = _call.set(span)
        try:
            yield span
        except Exception as error:
            note_failure(span, _code(error))
            raise
        finally:
            _call.reset(outer)


def traced(agent: str, tool: str, call: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Makes a call of the gate's, and notes how it ended."""
    if not _is_tracing():
        return call()
    with call_span(agent, tool) as span:
        try:
            answer = call()
        except Exception as error:
            note_failure(span, _code(error))
            raise
        if answer.get("change_id") and answer.get("status"):
            span.set_attributes({f"checkrein.{name}": str(answer[name]) for name in ("change_id", "status")})
        return answer


def note_failure(span: Span, code: str) -> None:
    span.set_attribute("error.type", code)
    span.set_status(StatusCode.ERROR)


def traceparent() -> str | None:
    """Of the present call, if its span is being recorded."""
    if (span := _call.get()) is None or not span.is_recording():
        return None
    headers: dict[str, str] = {}
    W3C.inject(headers, trace.set_span_in_context(span))
    return headers.get("traceparent")


def _code(error: Exception) -> str:
    return error.code if isinstance(error, CheckreinError) else type(error).__name__
