"""Sets up the exporters that the standard variables ask for."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import entry_points, version
from typing import TYPE_CHECKING, Any

from checkrein.errors import MissingExtra
from checkrein.journal.journal import Journal
from checkrein.store.engine import Store
from checkrein.telemetry.spans import use_provider

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

log = logging.getLogger(__name__)

_OTLP = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


@contextmanager
def exporting(store: Store, journal: Journal) -> Iterator[list[Callable[[], object]]]:
    """Exports spans within the block, and gives what to call from time to time to send the journal's new entries."""
    traces, logs = _exporters("traces"), _exporters("logs")
    if not (traces or logs):
        yield []
        return
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    from checkrein.telemetry.log_records import LogShipper

    ours = Resource.create({"service.name": "checkrein", "service.version": version("checkrein")})
    resource = ours.merge(OTELResourceDetector().detect())
    with ExitStack() as started:
        if traces:
            with _unless_rejected("traces"):
                _export_spans(traces.values(), resource, started)
        for exporter in logs.values():
            started.callback(exporter.shutdown)
        # Each collector has a place of its own in the journal. Its address may hold a password.
        collector = hashlib.sha256((_otlp("logs", "ENDPOINT") or "").encode()).hexdigest()[:16]
        shippers: list[Callable[[], object]] = []
        for name, exporter in logs.items():
            with _unless_rejected("logs"):
                shippers.append(LogShipper(store, journal, f"{name} {collector}", exporter, resource).send_new)
        yield shippers


def _export_spans(exporters: Iterable[Any], resource: "Resource", started: ExitStack) -> None:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # Not the global provider: other libraries would then export spans that quote other servers' errors.
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    started.callback(provider.shutdown)
    for exporter in exporters:
        provider.add_span_processor(BatchSpanProcessor(exporter))
    use_provider(provider)
    started.callback(use_provider, None)


@contextmanager
def _unless_rejected(signal: str) -> Iterator[None]:
    """The SDK raises for some bad variables, and those are no reason to keep agents from the gate."""
    try:
        yield
    except (ValueError, RuntimeError, OSError) as error:
        log.warning("No %s are exported: OpenTelemetry rejects its variables (%s).", signal, error)


def _exporters(signal: str) -> dict[str, Any]:
    """One that can't be made is logged and left out, since the variables may be meant for another program."""
    asked = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER") or ("otlp" if _otlp(signal, "ENDPOINT") else "none")
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return {}
    exporters = {}
    for name in {one.strip().lower() for one in asked.split(",")} - {"none", ""}:
        protocol = _otlp(signal, "PROTOCOL") or "http/protobuf"
        installed = entry_points(group=f"opentelemetry_{signal}_exporter")
        if (full_name := _OTLP.get(protocol, protocol) if name == "otlp" else name) in installed.names:
            with _unless_rejected(signal):  # Over stdio, standard output carries MCP.
                exporters[name] = installed[full_name].load()(**{"out": sys.stderr} if name == "console" else {})
        elif _OTLP["http/protobuf"] in installed.names:
            log.warning("No %s are exported: OpenTelemetry's exporter %s isn't installed.", signal, full_name)
        else:
            log.warning("%s", MissingExtra(f"Exporting {signal} with OpenTelemetry", "otel"))
    return exporters


def _otlp(signal: str, setting: str) -> str | None:
    own = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{setting}")
    return own or os.environ.get(f"OTEL_EXPORTER_OTLP_{setting}")
